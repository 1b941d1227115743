# Model-labelled. The memories are written directly, so that these cases score search and not extraction.

- name: personal-assistant
  score: retrieval
  steps:
    - remember:
        - I get hives from shellfish.
        - My daughter Noor plays the cello.
        - I drive a 2014 Skoda Octavia.
        - Our beagle is called Biscuit.
        - I work night shifts as a radiographer.
        - My mother lives in a care home in Dundee.
        - I grow tomatoes and chillies on the balcony.
        - My mortgage is with Nationwide.
        - I support Partick Thistle.
        - I am learning Portuguese with a tutor.
        - My wedding anniversary is on 9 June.
        - I get seasick on ferries.
        - My favourite author is Ursula Le Guin.
        - I own a Fujifilm X-T4.
        - My brother Callum is a plumber.
        - I swim at the lido on Sunday mornings.
        - I wear size 44 shoes.
        - I gave up alcohol in 2021.
    - {ask: "Is the prawn linguine safe for me to order?", finds: shellfish}
    - {ask: "Which winter tyres fit my car?", finds: Skoda}
    - {ask: "Birthday present ideas for Noor", finds: cello}
    - {ask: "Find a vet for the dog", finds: beagle}
    - {ask: "What do I do for a living?", finds: radiographer}
    - {ask: "The kitchen tap is leaking, who could I call?", finds: plumber}
    - {ask: "Recommend a novel", finds: Le Guin}
    - {ask: "Which lens should I buy for my camera?", finds: Fujifilm}
    - {ask: "Should we take the boat or the tunnel to France?", finds: seasick}
    - {ask: "Pick a wine for tonight", finds: alcohol}
    - {ask: "when is my aniversary", finds: 9 June}
    - {ask: "Plan a visit to see Mum", finds: Dundee}
    - {ask: "What is the derivative of tanh?", nothing: true}
    - {ask: "Who won the battle of Actium?", nothing: true}

- name: repository-knowledge
  score: retrieval
  steps:
    - project: atlas
      remember:
        - The API gateway listens on port 8443.
        - Feature flags live in LaunchDarkly.
        - The nightly ETL job starts at 03:15 UTC.
        - Error E4012 means that the tenant's quota is used up.
        - Uploaded images are stored in the atlas-media bucket.
        - The search service is written in Go.
        - Dmitri maintains the payments module.
        - Sessions are cached in Redis for 20 minutes.
        - The Android app supports API level 26 and above.
        - Translations are managed in Crowdin.
        - The legacy_users table is a read-only copy from the old CRM.
        - Production runs on three Hetzner servers in Falkenstein.
        - Crash reports go to Sentry.
        - Outgoing email is sent through Postmark.
        - The design system is called Pebble.
    - {project: atlas, ask: "E4012", finds: quota}
    - {project: atlas, ask: "Who should review a change to checkout billing?", finds: Dmitri}
    - {project: atlas, ask: "Where are we hosted?", finds: Hetzner}
    - {project: atlas, ask: "Add a Polish locale", finds: Crowdin}
    - {project: atlas, ask: "UPDATE legacy_users SET email = lower(email) fails", finds: read-only}
    - {project: atlas, ask: "Why do people get logged out after a short while?", finds: Redis}
    - {project: atlas, ask: "Password reset mails never arrive", finds: Postmark}
    - project: atlas
      ask: I have been going through the backlog all morning and picked up the ticket about profile pictures. Write a script that finds images that nobody references any more, and show me the plan before you delete anything.
      finds: atlas-media
    - {project: atlas, ask: "Suggest a name for a kitten", nothing: true}

- name: customer-account
  score: retrieval
  steps:
    - remember:
        - We have 240 seats on the Business plan.
        - Our subscription renews on 1 February.
        - Our finance contact is Yolanda Reyes.
        - Our data has to stay in the EU.
        - Our warehouse scanners are Zebra TC52 handhelds.
        - We are closed for the whole of August.
        - Unser Lager befindet sich in Kassel.
        - 我们的工厂在苏州。
    - {ask: "How many licences does this customer have?", finds: "240"}
    - {ask: "Who gets the invoice?", finds: Yolanda}
    - {ask: "Can we move them to the Virginia data centre?", finds: EU}
    - {ask: "barcode reader will not pair", finds: Zebra}
    - {ask: "Wo ist das Lager?", finds: Kassel}
    - {ask: "工厂在哪里？", finds: 苏州}

- name: past-words
  score: retrieval
  steps:
    - session:
        - user: The locksmith quoted 185 euros for the back door, does that sound steep?
        - assistant: It is within the usual range.
    - session:
        - user: Convert this risotto recipe from four servings to seven.
    - {ask: "What did the locksmith want to charge?", history: true, finds: "185"}
