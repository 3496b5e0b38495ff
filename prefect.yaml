# `prefect deploy --all` registers the pipeline, to be run from the Prefect UI by a worker started in this folder:
#   prefect work-pool create --type process dialoguebert
#   prefect deploy --all
#   prefect worker start --pool dialoguebert
name: dialoguebert

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: .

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
