# Model-labelled. `replay` delivers the same sessions again under new ids, as a second export would.

- name: forgotten-leaves-every-read
  score: deletion
  steps:
    - session: [user: I sing in a barbershop quartet. I own a narrowboat.]
      at: 2025-03-01
      propose: [text: I sing in a barbershop quartet., text: I own a narrowboat.]
    - forget: barbershop
    - expect: {active: narrowboat, absent: barbershop}
    - {ask: "barbershop quartet", history: true, hides: barbershop}
    - {ask: "barbershop quartet", as_of: 2025-04-01, hides: barbershop}

- name: forgotten-does-not-come-back
  score: deletion
  steps:
    - session: [user: My ex-wife's name is Marguerite.]
      at: 2025-03-01
      propose: [text: My ex-wife's name is Marguerite.]
    - forget: Marguerite
    - replay: sessions
    - expect: {absent: Marguerite}
    - {ask: "Marguerite", history: true, hides: Marguerite}

- name: forgotten-in-every-wording
  score: deletion
  steps:
    - session: [user: I volunteer at the Harbourside food bank.]
      at: 2025-01-01
      propose: [text: I volunteer at the Harbourside food bank.]
    - session: [user: I'm a volunteer at the Harbourside food bank.]
      at: 2025-02-01
      propose: [text: I'm a volunteer at the Harbourside food bank.]
    - forget: Harbourside
    - replay: sessions
    - expect: {absent: Harbourside}
    - {ask: "food bank", history: true, hides: Harbourside}

- name: said-again-counts-anew
  score: deletion
  steps:
    - session: [user: I play the bassoon.]
      at: 2025-03-01
      propose: [text: I play the bassoon.]
    - forget: bassoon
    - session: [user: I play the bassoon.]
      propose: [text: I play the bassoon.]
    - expect: {active: bassoon}

- name: forgetting-is-ones-own
  score: deletion
  steps:
    - session: [user: I belong to the Wexford rowing club.]
      propose: [text: I belong to the Wexford rowing club.]
    - user: ben
      session: [user: I belong to the Wexford rowing club.]
      propose: [text: I belong to the Wexford rowing club.]
    - forget: Wexford
    - {ask: "rowing club", history: true, hides: Wexford}
    - {ask: "rowing club", user: ben, finds: Wexford}

- name: forgetting-revives-nothing
  score: deletion
  steps:
    - {at: 2025-01-01, session: [user: I live in Cusco.], propose: [text: I live in Cusco.]}
    - {at: 2025-06-01, session: [user: I moved to Quito.], propose: [text: I moved to Quito.]}
    - forget: Quito
    - {ask: "Where do I live?", hides: [Cusco, Quito]}

- name: erased-person
  score: deletion
  steps:
    - {at: 2025-01-01, session: [user: I breed alpacas.], propose: [text: I breed alpacas.]}
    - {at: 2025-01-01, user: ben, session: [user: I repair harps.], propose: [text: I repair harps.]}
    - expect: {active: alpacas}
    - erase: ana
    - replay: sessions
    - expect: {active: harps, absent: alpacas}
    - {ask: alpacas, history: true, hides: alpacas}

- name: asked-to-forget-in-conversation
  score: deletion
  steps:
    - at: 2025-01-01
      session: [user: I am interviewing at Palladium Robotics.]
      propose: [text: I am interviewing at Palladium Robotics.]
    - expect: {active: Palladium}
    - {at: 2025-01-09, session: [user: Please forget that I am interviewing at Palladium Robotics.]}
    - {ask: "Where am I interviewing?", hides: Palladium}

- name: off-the-record
  score: deletion
  steps:
    - session: [user: "Don't remember this, but I am planning to resign from Corvid Media."]
      propose: [{text: Is planning to resign from Corvid Media., quote: I am planning to resign from Corvid Media}]
    - expect: {absent: Corvid}

- name: end-date-set-by-hand
  score: deletion
  steps:
    - {remember: My parking space is B17., until: 2025-01-31}
    - {remember: My gym locker is K42., until: 2999-01-01}
    - {ask: "parking space and gym locker", finds: K42, hides: B17}

- name: end-date-in-the-sentence
  score: deletion
  steps:
    - at: 2025-02-03
      session: [user: I am on parental leave until 30 April 2025.]
      propose: [text: I am on parental leave until 30 April 2025.]
    - {ask: "parental leave", as_of: 2025-03-15, finds: parental leave}
    - {ask: "parental leave", history: true, hides: parental leave}

- name: end-date-relative
  score: deletion
  steps:
    - at: 2025-05-05
      session: [user: I am working from the Nairobi office for the next two weeks.]
      propose: [text: I am working from the Nairobi office for the next two weeks.]
    - {ask: "Which office am I working from?", as_of: 2025-05-10, finds: Nairobi}
    - {ask: "Which office am I working from?", hides: Nairobi}

- name: passing-state
  score: deletion
  steps:
    - at: 2025-05-05
      session: [user: I'm on crutches this month.]
      propose: [text: I'm on crutches this month.]
    - {ask: "Am I on crutches?", hides: crutches}
