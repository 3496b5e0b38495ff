# `prefect deploy --all` registers the pipeline, to run nightly and from the Prefect UI. With a server running, from the
# folder that holds pipeline.yaml:
#   prefect work-pool create --type process dialoguebert
#   prefect deploy --all
#   prefect worker start --pool dialoguebert
name: dialoguebert

deployments:
  - name: pipeline
    entrypoint: dialoguebert.flows.pipeline.pipeline
    parameters:
      config_path: pipeline.yaml
    work_pool:
      name: dialoguebert
    concurrency_limit: 1   # a run that overlaps another waits for it
    schedules:
      - cron: "0 2 * * *"

  - name: ablate   # has no schedule: start it from the UI
    entrypoint: dialoguebert.flows.ablate.ablate
    parameters:
      config_path: pipeline.yaml
    work_pool:
      name: dialoguebert
    concurrency_limit: 1
