# `dialoguebert ui` deploys these. On a Prefect server of your own, from the folder that holds pipeline.yaml:
#   prefect work-pool create --type process dialoguebert
#   prefect deploy --all
#   prefect worker start --pool dialoguebert
name: dialoguebert

definitions:
  shared: &shared
    parameters:
      config_path: pipeline.yaml
    work_pool:
      name: dialoguebert
    concurrency_limit: 1   # a run that overlaps another waits for it

deployments:
  - name: pipeline
    entrypoint: dialoguebert.flows.pipeline.pipeline
    <<: *shared
    schedules:
      - cron: "0 2 * * *"
        timezone: UTC

  - name: stage
    entrypoint: dialoguebert.flows.pipeline.stage
    <<: *shared

  - name: predict
    entrypoint: dialoguebert.flows.predict.predict
    <<: *shared

  - name: ablate
    entrypoint: dialoguebert.flows.ablate.ablate
    <<: *shared
