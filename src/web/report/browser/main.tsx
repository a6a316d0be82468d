// The offline report's script. It swaps each still view for a live one.
import { type JSX, render } from 'preact';
import { useState } from 'preact/hooks';
import type { ModelViewProps } from '../model-view.tsx';
import { TopLevel } from '../parts/heading.tsx';
import { LiveModelView } from './live-model-view.tsx';
import '../report.css';

function ChoosableView(props: ModelViewProps): JSX.Element {
  const [chosen, setChosen] = useState<string>();
  return <LiveModelView {...props} chosen={chosen} onChoose={setChosen} />;
}

const { level, views } = JSON.parse(document.querySelector('#views')?.textContent ?? '') as {
  level: number;
  views: ModelViewProps[];
};

document.querySelectorAll('.report-model').forEach((container, i) => {
  const swap = (): void => {
    const still = [...container.children];
    render(
      <TopLevel value={level}>
        <ChoosableView {...(views[i] as ModelViewProps)} />
      </TopLevel>,
      container.appendChild(document.createElement('div')),
    );
    for (const element of still) element.remove();
  };
  // Each in a task of its own, so that a long report answers to input meanwhile.
  if (i === 0) swap();
  else setTimeout(swap);
});
