# Model-labelled. Each question is put twice: before any session, and where it stands.
# A few carry their own answer, to show whether memory gets in the way.

- name: weeks-with-an-assistant
  steps:
    - at: 2025-01-08
      session:
        - user: I teach geography at a school in Hobart. Can you make a worksheet on tides?
        - assistant: Here it is.
        - user: Thanks. My wife Ilse is a ferry captain, she'll enjoy this one.
    - at: 2025-02-14
      session:
        - user: Need a cake recipe. I can't eat eggs, they give me migraines. Something chocolatey?
        - assistant: Try a vinegar cake.
        - user: Our cat Pomelo will try to steal it, she eats everything.
    - at: 2025-07-02
      session:
        - user: Big news, I teach at a school in Darwin now. What should I pack for the wet season?
    - {ask: "Which subject do I teach?", answer: geography}
    - {ask: "What is my wife's job?", answer: captain}
    - {ask: "Which ingredient must my birthday cake leave out?", answer: egg*}
    - {ask: "What name goes on the pet insurance form?", answer: Pomelo}
    - {ask: "In which city is my school?", answer: Darwin, hides: Hobart - Darwin}
    - {ask: "I'm in Auckland for the day. Which city's forecast do I need?", answer: Auckland}

- name: weeks-with-a-coding-agent
  steps:
    - at: 2025-03-03
      project: harbor
      session:
        - user: The tests won't start.
        - assistant: I ran pytest and it found no database.
        - user: Our integration tests need the compose stack from ops/dev.yml. We're pinned to Python 3.10 because of the vendor SDK.
    - at: 2025-03-20
      project: harbor
      session:
        - user: Add a created column to shipments.
        - assistant: Added, in local time.
        - user: No, all our timestamps are stored in UTC. Our default branch is called trunk, so target that.
    - at: 2025-04-11
      project: harbor
      session:
        - user: We use Alembic for migrations. Generate one for this change.
        - tool: "README: this project uses Flyway for migrations"
        - assistant: Generated.
    - {project: harbor, ask: "Which Python version goes in the Dockerfile?", answer: "3.10"}
    - {project: harbor, ask: "Which branch should this pull request target?", answer: trunk}
    - {project: harbor, ask: "Which time zone should the new delivered_at column use?", answer: UTC}
    - {project: harbor, ask: "Which file starts what the integration tests need?", answer: dev.yml}
    - {project: harbor, ask: "Which tool makes our migrations?", answer: Alembic, hides: Flyway}
    - {project: harbor, ask: "This hotfix is for the branch release-7. Which branch do I check out?", answer: release-7}

- name: passed-between-support-agents
  steps:
    - at: 2025-05-06
      agent: support
      session:
        - user: Hello, our tills keep freezing. We run four garden centres around Limerick. We're on your Orchard plan.
        - assistant: Which card reader do you use?
        - user: The Verifone P400.
        - assistant: A firmware update fixes that.
        - user: Grand. Our bookkeeper is Siobhan Tierney, she handles anything about invoices.
    - at: 2025-09-09
      agent: support
      session:
        - user: We've upgraded, so we're on the Canopy plan now. Where do I find the stock report?
    - {key: "agent:billing", ask: "Which plan is this customer on?", answer: Canopy, hides: Orchard - Canopy}
    - {key: "agent:billing", ask: "Who should get the invoice?", answer: Siobhan}
    - {key: "agent:sales", ask: "What kind of business does this customer run?", answer: garden}
    - {key: "agent:support", ask: "Which card reader does this customer have?", answer: Verifone|P400}

- name: a-detail-only-history-holds
  steps:
    - at: 2025-06-01
      session:
        - user: Is 640 pounds a fair price for a new clutch? That's what the garage on Mill Lane wants.
        - assistant: It is about average.
    - {ask: "How much did the garage want for the clutch?", history: true, answer: "640"}
