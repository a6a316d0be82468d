apiVersion: v2
name: regate
description: Keeps a verdict on every ML model in DataHub, and speaks only when one changes
type: application
version: 0.1.0
appVersion: 0.1.0
