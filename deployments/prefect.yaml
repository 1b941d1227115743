# The deployments for a work pool. docs/operating.md has the steps.
#
# A worker takes SLOWWAVE_URL, SLOWWAVE_KEY and the model's credentials from its own environment.
# Do not put them in job_variables: Prefect would store them.
name: slowwave

# The flows come from the slowwave package that each worker has installed.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: /

deployments:
  - name: nightly
    entrypoint: slowwave.flows.nightly.nightly
    work_pool: &pool
      name: slowwave
    parameters:
      workers: 2 # How many runs share the night's sessions.
    schedules:
      - slug: nightly
        cron: "0 2 * * *"
        timezone: UTC

  # `slowwave up --work-pool` starts this one when posted sessions wait.
  - name: post-session
    entrypoint: slowwave.flows.consolidation.consolidation
    work_pool: *pool
    parameters:
      trigger: posted

  # The nightly run starts one of these for each further worker.
  - name: backlog
    entrypoint: slowwave.flows.consolidation.consolidation
    work_pool: *pool
    parameters:
      trigger: backlog
