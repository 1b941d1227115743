"""Values that exclude each other, and values that only seem to."""

from slowwave.rules.meaning.vocabulary import stems

_RIVALS = """
    tabs spaces : indent code file character
    dark light : mode editor ui interface screen background
    metric imperial : units system measurements measure
    celsius fahrenheit : temperature degrees units
    british american australian : spelling english convention
    concise detailed : answer explanation sweet
    formal casual : tone answer style language
    window aisle : seat flight book sit
    single double : quotes strings
    camelcase snakecase kebabcase pascalcase : names naming variable
    npm yarn pnpm bun : package manager install dependencies
    pip poetry uv conda pipenv : package manager install dependencies python
    pytest unittest : test framework run
    jest vitest mocha : test framework run
    vim neovim emacs vscode sublime zed : editor main code
    bash zsh fish : shell
    postgres mysql sqlite mongodb mariadb : database main run
    aws gcp azure : cloud host run provider
    rebase squash : merge commit branch
    iphone android : phone own
    manual automatic : transmission car drive
    remote remotely onsite hybrid : work fully
    vegan vegetarian pescatarian : diet follow eat became strict food
    married single divorced engaged widowed : happily
    morning afternoon evening : meeting call schedule
    email phone sms slack post whatsapp : contact contacted reach reached
    english german french spanish portuguese italian chinese japanese dutch : answer language
    monday tuesday wednesday thursday friday saturday sunday : moved rescheduled
    january february march april june july august september october november december : moved rescheduled
"""
RIVALS = [(stems(line.split(":")[0]), stems(line.split(":")[1])) for line in _RIVALS.strip().splitlines()]
"""Choices that exclude each other, with the words that only name the choice."""
NOT_PLACES = stems(
    """team department plan tier branch version linux ubuntu debian fedora arch windows mac macos ios android python
    rust java kotlin swift typescript javascript ruby rails django flask fastapi react vue angular svelte node deno
    github gitlab bitbucket git jira linear notion confluence asana trello slack teams zoom figma docker kubernetes
    terraform aws gcp azure vercel netlify heroku cloudflare postgres mysql sqlite mongodb redis kafka snowflake
    bigquery databricks vim neovim emacs vscode cursor chrome firefox safari gmail outlook excel stripe salesforce"""
)
"""What people move to without moving house."""
REGIONS = stems(
    """europe asia africa america usa states uk england scotland wales ireland germany france spain portugal italy
    netherlands belgium switzerland austria poland sweden norway denmark finland greece turkey canada mexico brazil
    argentina india china japan korea australia zealand nigeria kenya egypt california texas florida ontario"""
)
"""Homes that may hold the city that another statement names."""
AMBIGUOUS_RIVALS = stems(
    """dark light british american australian single double fish manual automatic morning afternoon evening
    email phone sms slack post whatsapp
    english german french spanish portuguese italian chinese japanese dutch squash window
    monday tuesday wednesday thursday friday saturday sunday"""
)
"""Rivals only where a word names the choice: dark mode excludes light mode, but not so with chocolate."""
