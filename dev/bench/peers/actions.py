"""DataHub's own consumer with an action that only counts. Prints events per second, from its first event on."""

import json
import os
import sys
import time

from datahub_actions.action.action import Action
from datahub_actions.pipeline.pipeline import Pipeline

options = json.loads(sys.argv[1])


class Count(Action):
    seen = 0
    started_at = 0.0

    @classmethod
    def create(cls, config_dict, ctx):
        return cls()

    def act(self, event):
        self.seen += 1
        if self.seen == 1:
            self.started_at = time.perf_counter()
            return
        seconds = time.perf_counter() - self.started_at
        if self.seen >= options["count"] or seconds >= options["seconds"]:
            print(f"\n{(self.seen - 1) / seconds}", flush=True)
            os._exit(0)

    def close(self):
        pass


connection = {
    "bootstrap": ",".join(options["brokers"]),
    "schema_registry_url": options["registryUrl"],
    "consumer_config": {"auto.offset.reset": "earliest"},
}
routes = {"mcl": options["topics"]["versioned"], "mcl_timeseries": options["topics"]["timeseries"]}
Pipeline.create(
    {
        "name": options["group"],
        "source": {"type": "kafka", "config": {"connection": connection, "topic_routes": routes}},
        "action": {"type": "__main__:Count"},
        "options": {"failed_events_dir": options["folder"]},
    }
).run()
