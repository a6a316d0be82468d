"""Holds proposals, given as a JSON list, against DataHub's own schemas. Prints the aspects that it has seen."""

import json
import sys

from datahub.emitter.mcp import MetadataChangeProposalWrapper
from datahub.emitter.serialization_helper import post_json_transform, pre_json_transform
from datahub.metadata.schema_classes import ASPECT_NAME_MAP, MetadataChangeProposalClass
from datahub.metadata.urns import Urn


def holds(given, kept):
    """Loading drops a field that the schema does not know, and so would GMS, without a word."""
    if isinstance(given, dict):
        return isinstance(kept, dict) and all(key in kept and holds(value, kept[key]) for key, value in given.items())
    if isinstance(given, list):
        return isinstance(kept, list) and len(given) == len(kept) and all(map(holds, given, kept))
    return given == kept


def check(proposal):
    name = proposal["aspectName"]
    assert Urn.from_string(proposal["entityUrn"]).entity_type == proposal["entityType"], proposal
    assert MetadataChangeProposalClass.from_obj(proposal).validate(), proposal
    value = json.loads(proposal["aspect"]["value"])
    if proposal["changeType"] == "PATCH":
        added = [step for step in value if step["op"] == "add"]
        value = {value[0]["path"].split("/")[1]: [step["value"] for step in added]}

    aspect = ASPECT_NAME_MAP[name].from_obj(post_json_transform(value))
    assert MetadataChangeProposalWrapper(entityUrn=proposal["entityUrn"], aspect=aspect).validate(), proposal
    assert holds(value, pre_json_transform(aspect.to_obj())), proposal
    return name


with open(sys.argv[1]) as file:
    print(json.dumps(sorted(set(map(check, json.load(file))))))
