source:
  type: dbt
  config:
    target_platform: postgres
    manifest_path: dbt/target/manifest.json
    catalog_path: dbt/target/catalog.json
    sources_path: dbt/target/sources.json
    run_results_paths: [dbt/target/run_results.json]
sink:
  type: file
  config:
    filename: dbt.json
datahub_api:
  server: ${DATAHUB_GMS_URL}
