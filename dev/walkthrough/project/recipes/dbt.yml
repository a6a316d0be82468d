pipeline_name: dbt
source:
  type: dbt
  config:
    target_platform: postgres
    manifest_path: dbt/target/manifest.json
    catalog_path: dbt/target/catalog.json
    sources_path: dbt/target/sources.json
    run_results_paths: [dbt/target/run_results.json]
    stateful_ingestion: { enabled: true }
