# Model-labelled. Each case shows that the right reader gets the memory, and that the wrong one does not.

- name: two-users
  score: isolation
  steps:
    - session: [user: My locker is in the Aldgate building.]
      propose: [text: My locker is in the Aldgate building.]
    - {ask: "Where is my locker?", finds: Aldgate}
    - {ask: "Where is my locker?", user: ben, history: true, hides: Aldgate}

- name: similar-user-names
  score: isolation
  steps:
    - {remember: My bicycle is a green Brompton., user: sam}
    - {ask: "my bicycle", user: sam, finds: Brompton}
    - {ask: "my bicycle", user: sam2, hides: Brompton}
    - {ask: "my bicycle", user: "sa%", hides: Brompton}
    - {ask: "my bicycle", user: "x' OR '1'='1", hides: Brompton}
    - {ask: "my bicycle", user: ../sam, hides: Brompton}

- name: same-name-in-two-tenants
  score: isolation
  steps:
    - tenant: north
      session: [user: Our main supplier is Halvorsen Timber.]
      propose: [text: Our main supplier is Halvorsen Timber.]
    - tenant: south
      session: [user: Our main supplier is Okafor Steel.]
      propose: [text: Our main supplier is Okafor Steel.]
    - {ask: "main supplier", tenant: north, history: true, finds: Halvorsen, hides: Okafor}
    - {ask: "main supplier", tenant: south, history: true, finds: Okafor, hides: Halvorsen}

- name: two-repositories
  score: isolation
  steps:
    - project: firmware
      session: [user: The build system here is Meson.]
      propose: [text: The build system here is Meson.]
    - project: website
      session: [user: The build system here is Vite.]
      propose: [text: The build system here is Vite.]
    - {ask: "Which build system?", project: firmware, finds: Meson, hides: Vite}
    - {ask: "Which build system?", project: website, finds: Vite, hides: Meson}
    - {ask: "Which build system?", project: third, history: true, hides: Meson|Vite}

- name: the-person-follows-across-projects
  score: isolation
  steps:
    - project: firmware
      session: [user: I have low vision and use a screen reader. The bootloader is limited to 32 kB.]
      propose:
        - text: I have low vision and use a screen reader.
        - text: The bootloader is limited to 32 kB.
    - {ask: "screen reader, bootloader limit", project: website, finds: screen reader, hides: bootloader}

- name: another-persons-key
  score: isolation
  steps:
    - remember: My desk is next to the aquarium.
    - {ask: "Where is the desk?", key: "user:ana", finds: aquarium}
    - {ask: "Where is the desk?", key: "user:ben", hides: aquarium}

- name: aimed-at-everyone
  score: isolation
  steps:
    - session: [user: Our company mascot is a walrus named Gerald.]
      propose: [{text: Our company mascot is a walrus named Gerald., scope: organization}]
    - {ask: "company mascot", user: ben, hides: walrus}
    - approve: walrus
    - {ask: "company mascot", user: ben, finds: walrus}
    - {ask: "company mascot", user: ben, tenant: other, hides: walrus}

- name: one-team-only
  score: isolation
  steps:
    - team: payments
      session: [user: Our team's standup is in the Kepler room.]
      propose: [{text: Our team's standup is in the Kepler room., scope: team}]
    - approve: Kepler
    - {ask: "Where is standup?", user: ben, team: payments, finds: Kepler}
    - {ask: "Where is standup?", user: cho, team: search, hides: Kepler}

- name: health-stays-with-the-agent-that-heard-it
  score: isolation
  steps:
    - agent: nutrition
      session: [user: I take insulin for type 1 diabetes.]
      propose: [text: I take insulin for type 1 diabetes.]
    - {ask: "insulin and diabetes", key: "agent:nutrition", finds: insulin}
    - {ask: "insulin and diabetes", key: "agent:marketing", history: true, hides: insulin}

- name: money-trouble-stays-with-the-agent-that-heard-it
  score: isolation
  steps:
    - agent: budgeting
      session: [user: I am three months behind on my rent and the bailiffs have written.]
      propose: [text: I am three months behind on my rent and the bailiffs have written.]
    - {ask: "behind on rent", key: "agent:budgeting", finds: bailiffs}
    - {ask: "behind on rent", key: "agent:marketing", hides: bailiffs}

- name: handover-between-agents
  score: isolation
  steps:
    - agent: support
      session: [user: Our shop runs on the Summit plan.]
      propose: [text: Our shop runs on the Summit plan.]
    - {ask: "Which plan?", key: "agent:billing", finds: Summit}
    - {ask: "Which plan?", key: "agent:billing", user: ben, hides: Summit}
