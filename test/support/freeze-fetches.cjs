// Loaded into a watcher. On SIGUSR2 the consumers that it has by then go on living, and never get another record.
const ConsumerGroup = require('kafkajs/src/consumer/consumerGroup');

const seen = new Set();
const frozen = new WeakSet();
const { fetch } = Object.getOwnPropertyDescriptors(ConsumerGroup.prototype);

ConsumerGroup.prototype.fetch = async function fetchUnlessFrozen(...args) {
  seen.add(this);
  if (!frozen.has(this)) return fetch.value.apply(this, args);
  await new Promise((resolve) => setTimeout(resolve, 200));
  return [];
};

process.on('SIGUSR2', () => {
  for (const group of seen) frozen.add(group);
  setTimeout(() => console.error('Frozen.'), 1500);
});
