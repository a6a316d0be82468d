"""Prints a change-log record in base64, encoded by Apache's Avro library with the schema in DataHub's wheel."""

import base64
import io
import json
import sys
from importlib.resources import files

import avro.io
import avro.schema

SCHEMA_ID = 19
SCHEMA = files("datahub.metadata.schemas").joinpath("MetadataChangeLog.avsc").read_text()

urn, aspect_name, value = sys.argv[1:]
stamp = {"time": 1800000000000, "actor": "urn:li:corpuser:écrivain"}
system_metadata = {
    "lastObserved": 1800000000000,
    "runId": "python",
    "lastRunId": None,
    "properties": {"appSource": "ui"},
    "version": "7",
    "schemaVersion": 1,
    "aspectCreated": stamp,
    "aspectModified": stamp,
}
aspect = {"value": json.dumps(json.loads(value), ensure_ascii=False).encode(), "contentType": "application/json"}
record = {
    "auditHeader": {"time": 1, "server": "gms", "appName": "gms", "messageId": bytes(range(16))},
    "entityType": "dataset",
    "entityUrn": urn,
    "entityKeyAspect": {"value": b"{}", "contentType": "application/json"},
    "changeType": "UPSERT",
    "aspectName": aspect_name,
    "aspect": aspect,
    "systemMetadata": system_metadata,
    "headers": {"X-DataHub-Database-Aspect-Version": "0"},
    "previousAspectValue": aspect,
    "previousSystemMetadata": system_metadata,
    "created": stamp,
}

body = io.BytesIO()
avro.io.DatumWriter(avro.schema.parse(SCHEMA)).write(record, avro.io.BinaryEncoder(body))
print(base64.b64encode(b"\0" + SCHEMA_ID.to_bytes(4, "big") + body.getvalue()).decode())
