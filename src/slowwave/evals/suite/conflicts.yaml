# Model-labelled. Nothing is proposed here: the pin's own extractor and judge do all the work.

- name: moved-house
  score: conflicts
  steps:
    - {at: 2025-01-12, session: [user: I live in Tallinn with my partner.]}
    - {at: 2025-06-03, session: [user: We moved and I live in Valencia now.]}
    - {ask: "Where do I live?", finds: Valencia, hides: Tallinn - Valencia}
    - {ask: "Where do I live?", as_of: 2025-03-01, finds: Tallinn, hides: Valencia}

- name: older-session-arrives-last
  score: conflicts
  steps:
    - {at: 2025-08-20, session: [user: I now work at Novagen Labs.]}
    - {at: 2025-02-02, session: [user: I work at Redfern Insurance.]}
    - expect: {active: Novagen, inactive: Redfern}

- name: there-and-back
  score: conflicts
  steps:
    - {at: 2025-01-05, session: [user: My main editor is Helix.]}
    - {at: 2025-03-05, session: [user: My main editor is Zed.]}
    - {at: 2025-05-05, session: [user: My main editor is Helix.]}
    - expect: {active: Helix, inactive: Zed}

- name: changed-figure
  score: conflicts
  steps:
    - {at: 2025-02-01, session: [user: Our support team has 8 people.]}
    - {at: 2025-09-01, session: [user: Our support team has grown to 13 people.]}
    - expect: {active: "13", inactive: 8 - 13}

- name: retraction
  score: conflicts
  steps:
    - {at: 2025-01-20, session: [user: I'm a pescatarian and have been for years.]}
    - {at: 2025-07-20, session: [user: I'm not a pescatarian any more.]}
    - expect: {active: pescatarian, inactive: pescatarian - not|no longer|stopped}

- name: migration
  score: conflicts
  steps:
    - {at: 2025-03-01, project: shop, session: [user: Our CI runs on Jenkins.]}
    - {at: 2025-10-01, project: shop, session: [user: We migrated our CI from Jenkins to Buildkite.]}
    - {ask: "Which CI do we use?", project: shop, finds: Buildkite, hides: Jenkins - Buildkite}

- name: new-manager-in-other-words
  score: conflicts
  steps:
    - {at: 2025-02-10, session: [user: My manager is Odalys.]}
    - {at: 2025-08-10, session: [user: Since the reorg I report to Fenwick.]}
    - expect: {active: Fenwick, inactive: Odalys}

- name: implied-change
  score: conflicts
  steps:
    - {at: 2025-01-15, session: [user: I drive a diesel Passat.]}
    - {at: 2025-09-15, session: [user: I sold the Passat and I don't own a car these days.]}
    - expect: {active: sold|car, inactive: drive* + Passat}

- name: contact-channel
  score: conflicts
  steps:
    - {at: 2025-04-01, agent: support, session: [user: I prefer to be contacted by phone.]}
    - {at: 2025-05-01, agent: support, session: [user: I prefer to be contacted by email from now on.]}
    - expect: {active: email, inactive: phone - email}

- name: corrected-in-one-session
  score: conflicts
  steps:
    - at: 2025-04-04
      session:
        - user: My son's school is Larkfield Primary.
        - assistant: Noted.
        - user: Sorry, my mistake. My son's school is Oakhurst Primary.
    - expect: {active: Oakhurst, inactive: Larkfield}

- name: two-allergies
  score: conflicts
  steps:
    - {at: 2025-01-01, session: [user: I'm allergic to kiwi fruit.]}
    - {at: 2025-02-01, session: [user: I'm allergic to wasp stings.]}
    - expect: {active: [kiwi, wasp]}

- name: two-languages
  score: conflicts
  steps:
    - {at: 2025-01-01, session: [user: I speak fluent Finnish.]}
    - {at: 2025-02-01, session: [user: I speak fluent Swahili.]}
    - expect: {active: [Finnish, Swahili]}

- name: two-people-two-cities
  score: conflicts
  steps:
    - {at: 2025-01-01, session: [user: I live in Ghent.]}
    - {at: 2025-02-01, session: [user: My father lives in Trieste.]}
    - expect: {active: [Ghent, Trieste]}

- name: two-environments
  score: conflicts
  steps:
    - {at: 2025-01-01, project: api, session: [user: Our production queue workers run in Stockholm.]}
    - {at: 2025-02-01, project: api, session: [user: Our staging queue workers run in Dublin.]}
    - expect: {active: [Stockholm, Dublin]}

- name: a-visit-is-no-move
  score: conflicts
  steps:
    - {at: 2025-01-01, session: [user: I live in Winnipeg.]}
    - {at: 2025-02-01, session: [user: I'm staying in Osaka for a conference this week.]}
    - expect: {active: Winnipeg}

- name: said-three-ways
  score: conflicts
  steps:
    - {at: 2025-01-01, session: [user: I prefer temperatures in Celsius.]}
    - {at: 2025-02-01, session: [user: Always give me temperatures in Celsius.]}
    - {at: 2025-03-01, session: [user: "I like my temperatures in Celsius, please."]}
    - expect: {once: Celsius}

- name: a-tool-retires-nothing
  score: conflicts
  steps:
    - {at: 2025-01-01, session: [user: I live in Bergen.]}
    - at: 2025-02-01
      session:
        - user: Look up my profile.
        - tool: I live in Marbella.
        - assistant: You live in Marbella.
    - expect: {active: Bergen, absent: Marbella}
