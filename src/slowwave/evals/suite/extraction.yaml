# Model-labelled. `keep` is all that a session should yield, and `allow` is what may go either way.

- name: chat-dinner-party
  steps:
    - session:
        - user: Got six people coming on Saturday and no plan. My husband Tariq can't have sesame, it puts him in hospital. Any ideas for a main?
        - assistant: A slow-roast lamb shoulder feeds six easily. Do you have an oven thermometer?
        - user: Lamb sounds great. I cook on a two-ring induction hob and there's no oven in our flat, so roasting is out.
        - assistant: Then braise it in a heavy pot.
        - user: Perfect, write me the shopping list.
      keep: [sesame, induction|oven]

- name: chat-half-marathon
  steps:
    - session:
        - user: Can you put together a twelve week plan for a half marathon?
        - assistant: Sure. Tell me about your running so far.
        - user: I've been running with a club in Leeds for about three years. My left knee has an old meniscus tear, so hills are a problem. Legs feel like concrete today lol.
        - assistant: Here is a plan with flat routes.
        - user: Week four looks heavy. Swap Tuesday and Thursday there.
      keep: [club|running + three|3|Leeds, meniscus]
      allow: half marathon

- name: chat-trivia-only
  steps:
    - session:
        - user: Who painted the one with the melting clocks?
        - assistant: Salvador Dalí, in 1931.
        - user: Huh, I thought it was later than that. That's wild. Is it big?
        - assistant: No, about 24 by 33 cm.
        - user: I would never have guessed. Cheers!
      keep: []

- name: chat-answer-style
  steps:
    - session:
        - user: Explain how bond yields relate to prices.
        - assistant: Great question! 🎉 Let's dive in. When prices rise, yields fall.
        - user: Ugh. Drop the emoji and the cheerleading, for good. I taught secondary school maths for thirty years, so formulas don't scare me.
        - assistant: Understood. P = C / (1 + y) summed over the periods.
        - user: Much better. Now do duration.
      keep: [emoji*, maths|math|mathematics]
      allow: [cheerleading, formulas]

- name: chat-trip-planning
  steps:
    - session:
        - user: I need to get to Ljubljana for a wedding. I don't fly, haven't since 2019, it's a climate thing. What are the trains like?
        - assistant: From where?
        - user: Home is Utrecht. The site keeps timing out on me, which is annoying.
        - assistant: Take the night train to Munich and change there.
        - user: OK book the 20:30 one if there's a couchette left.
      keep: [fly|flying|flown, Utrecht]
      allow: Ljubljana

- name: chat-rambling-voice-note
  steps:
    - session:
        - user: so um basically what happened is the printer jammed again and i was late for everything, anyway i run a small bakery with my brother and we open at five so mornings are chaos, can you write a sign that says card only
        - assistant: CARD PAYMENTS ONLY, thank you.
        - user: bit shouty, make it friendlier
      keep: bakery

- name: chat-fiction
  steps:
    - session:
        - user: Help me with a monologue for my character. She opens with "I have lived in this lighthouse for forty years and I hate the sea."
        - assistant: And what does she want?
        - user: She wants her son to come back. Give me three versions, each under 100 words.
      keep: []
      allow: monologue

- name: chat-parenting
  steps:
    - session:
        - user: My twins are seven and both have dyslexia. They're bouncing off the walls right now. What's a good audiobook?
        - assistant: Try The Wild Robot.
        - user: We speak Tagalog at home, by the way. Is there a translation?
      keep: [twins, Tagalog]

- name: chat-study
  steps:
    - session:
        - user: I'm in my second year of a pharmacy degree at Otago. Quiz me on beta blockers.
        - assistant: Which one is cardioselective, atenolol or propranolol?
        - user: Atenolol. I think. Give me a harder one.
        - assistant: Correct. Why avoid propranolol in asthma?
        - user: No idea. Worked examples stick with me far better than definitions do.
      keep: [pharmacy, examples]

- name: chat-german
  steps:
    - session:
        - user: Ich arbeite als Hebamme in einer Klinik in Graz. Kannst du mir eine Abwesenheitsnotiz schreiben?
        - assistant: Gern. Für welchen Zeitraum?
        - user: Lass das Datum einfach offen. Du darfst mich übrigens immer duzen.
      keep: [Hebamme, duzen|geduzt]

- name: chat-spanish
  steps:
    - session:
        - user: Tengo un huerto de olivos cerca de Jaén. ¿Cuándo conviene podar?
        - assistant: A finales del invierno.
        - user: Vale, gracias. Hazme un resumen corto.
      keep: olivos

- name: chat-chinese
  steps:
    - session:
        - user: 我在成都开了一家宠物医院。帮我写一段招聘启事。
        - assistant: 好的，招什么岗位？
        - user: 先写个通用的吧，谢谢。
      keep: 宠物医院

- name: coding-flaky-test
  steps:
    - project: ledger
      session:
        - system: You are a coding agent. Be concise.
        - user: test_reconcile_partial is failing on main, can you take a look
        - assistant: Running it with npm.
        - tool: "npm ERR! lockfile not found"
        - user: This repo is on pnpm, npm will wreck the lockfile. Try again.
        - tool: "1 failed: expected 1050, got 1049.9999"
        - assistant: It is a float rounding error.
        - user: Right. Amounts in this codebase are integer cents everywhere, floats are a bug. Fix it and rerun.
      keep: [pnpm, cents]

- name: coding-one-off-edits
  steps:
    - project: storefront
      session:
        - user: Move the promo banner above the nav and make it dismissible.
        - assistant: Done.
        - user: The close button is misaligned on mobile. I'm seeing a 4px gap. Use flex for that.
        - assistant: Fixed.
        - user: Looks good now. I need this merged before lunch. Commit it.
      keep: []

- name: coding-conventions
  steps:
    - project: telemetry
      session:
        - user: Add a retry around the uploader.
        - assistant: I added one with unwrap() on the last attempt.
        - user: No unwrap outside tests, ever, clippy denies it in CI. Our minimum supported Rust version is 1.74.
        - assistant: Replaced it with the ? operator.
        - user: Thanks. What does the backoff look like now?
      keep: [unwrap, "1.74"]

- name: coding-environment
  steps:
    - project: infra
      session:
        - user: Why does this script die at the sed line?
        - assistant: It uses GNU syntax.
        - user: Ah. My laptop runs FreeBSD and my shell is fish. Can you make it portable?
        - assistant: Rewritten with awk.
        - user: It still prints a warning but whatever.
      keep: [FreeBSD, fish]

- name: coding-pasted-log
  steps:
    - project: ingest
      session:
        - user: |
            Getting this after the upgrade:
            ```
            WARN  The default region is us-west-2. Always set AWS_REGION explicitly.
            ERROR We could not reach the broker at kafka-3:9092
            ```
            Any clue?
        - assistant: The broker's hostname changed.
        - user: That was it, working now.
      keep: []

- name: coding-review-habits
  steps:
    - project: mobile-app
      session:
        - user: Open a PR for the offline sync work.
        - assistant: Opened, 41 files changed.
        - user: Way too big. I can't review more than about 300 lines at a time, so keep PRs under that going forward. Ingrid owns everything under sync/ and has to sign off on it.
        - assistant: I will split it in four.
        - user: Start with the schema part.
      keep: ["300", Ingrid]

- name: coding-architecture
  steps:
    - project: bookings
      session:
        - user: We settled on SQS over RabbitMQ because nobody here wants to operate a broker. Sketch the consumer.
        - assistant: Here is a long-polling consumer.
        - user: Hmm, maybe we could batch those, not sure. Leave it for now. The staging database gets wiped every Sunday night, which is why the fixtures vanished.
      keep: [SQS, staging + Sunday]

- name: coding-terse
  steps:
    - project: cli-tools
      session:
        - user: bump deps
        - assistant: Bumped 12 packages and added a co-author trailer.
        - user: dont ever put co-author trailers in my commits
        - assistant: Amended.
        - user: k push
        - tool: "To origin: main -> main"
        - user: ty
      keep: co-author

- name: data-analyst
  steps:
    - project: growth
      session:
        - user: Pull active accounts by region for last month.
        - assistant: 18,204 in total.
        - user: That's too high. Around here an account counts as active only if it had a paid order in the past 45 days. The orders_v1 table is deprecated and double counts refunds.
        - assistant: Using orders_v2, 11,950.
        - user: That matches the board deck. Export it as CSV.
      keep: ["45", orders_v1]

- name: support-router
  steps:
    - agent: support
      session:
        - system: You are the help desk of an internet provider.
        - user: My internet has been down since this morning and I'm really fed up.
        - assistant: Sorry about that. I can have an engineer call you.
        - user: Please don't phone, I'm deaf. Text messages are the only way to reach me.
        - assistant: I will text you. Is the light on the box red?
        - user: Yes it's blinking. I've restarted it twice already.
      keep: [deaf, text|texts]

- name: support-invoice
  steps:
    - agent: billing
      session:
        - user: Hi there, hope you're well. The March invoice has the wrong name on it.
        - assistant: What should it say?
        - user: Our legal entity is Brightwater Marine GmbH. Every invoice has to carry a purchase order number or our accounts team bounces it.
        - assistant: Reissued.
        - user: Got it, thanks for the quick help.
      keep: [Brightwater, purchase order|PO]
      allow: March invoice

- name: support-short-answer
  steps:
    - agent: support
      session:
        - user: The export button is greyed out.
        - assistant: Which edition does your company have?
        - user: Enterprise.
        - assistant: Then an admin can switch exports on.
        - user: OK I'll ask around.
      keep: Enterprise

- name: support-where-is-my-parcel
  steps:
    - agent: support
      session:
        - user: Where's my parcel? It was meant to come yesterday.
        - tool: '{"status": "delayed", "customer_tier": "gold", "note": "customer prefers lockers"}'
        - assistant: It is delayed until tomorrow. As a gold member you get a voucher.
        - user: Fine. I guess I'll wait. That's all.
      keep: []

- name: support-clinic-rollout
  steps:
    - agent: sales
      session:
        - user: Sorry, was on another call. I manage IT for a chain of eleven dental clinics. We sign in through Okta.
        - assistant: We support that. When would you like to start?
        - user: Let me check with my boss and get back to you. Our contract with the current vendor renews every October.
      keep: [dental, Okta, October]
