"""What a statement is about, as far as that decides its sensitivity and its reach."""

from slowwave.rules.language.lexicon import RELATIONS
from slowwave.rules.language.patterns import Cues

HEALTH = Cues(
    r"""allerg\w+|intoleran\w+|diabet\w+|asthma\w*|cancer|tumou?r|chemo\w*|epilep\w+|seizures?|hiv|aids
    c(?:o)?eliac|crohn's|arthritis
    migraines?|adhd|autis\w+|dyslexi\w+|bipolar|schizo\w+|ptsd|ocd|depress(?:ion|ed)|anxiety
    panic attacks?|insomnia|disorder|syndrome
    disease|illness|chronic|diagnosed|diagnosis|medications?|meds|insulin|antidepressants?
    prescri(?:bed|ptions?)|\d+ ?mg|therapy|therapist
    psychiatr\w+|surgery|pregnan\w+|miscarriage|ivf|abortion|disab(?:ility|ilities)|wheelchair|deaf
    hearing aids?|blood (?:pressure|sugar|type)
    hypertension|cholesterol|(?:heart|medical|health|skin|thyroid|kidney|liver) (?:condition|attack
    problem|issue|failure)s?|mental health
    addict(?:ion)?|alcoholi(?:c(?! (?:drink|bev))|sm)|rehab|sober|injur(?:y|ed|ies)|dementia|alzheimer's
    parkinson's|sclerosis|ibs|eczema
    \w*(?:allergie|krankheit)|krank|krebs|schwanger|medikament\w*|maladie|diabète|enceinte|médicaments?
    dépression
    al[eé]rgi\w+|enfermedad|cáncer|embarazada|medicamentos?|depresión""",
    "过敏|糖尿病|癌|抑郁|怀孕|吃药|哮喘|高血压|疾病|アレルギー|うつ|妊娠|病気|持病|喘息",
)
MONEY = Cues(
    r"""salary|salaries|wages?|income|paycheck|net worth|savings|(?<!tech )(?<!technical )debts?|mortgage
    loans?|bankrupt\w*|credit score
    (?:earns?|makes?|making|owes?|paid) (?:about |around |over )?(?:[$€£]\d[\w,.]*
    \d[\d,.]*(?:k| ?(?:dollars|euros|pounds|usd|eur)))|earns?|owes?
    bank (?:account|balance)|iban|inheritance|pension|401k|my rent|alimony|gehalt|verdiene|schulden
    salaire|dettes?|sueldo|salario|deudas?|hipoteca""",
    "工资|收入|年薪|月薪|贷款|欠债|存款|給料|年収|借金|貯金",
)
INTIMATE = Cues(
    r"""gay|lesbian|bisexual|transgender|queer|asexual|sexual orientation|muslim|jewish|christian|catholic
    hindu|buddhist|atheist|mormon
    religio\w+|voted? (?:for|labour|green|republican|democrat)|union member|undocumented|asylum
    immigration status|my visa|divorc\w+
    arrested|convicted|criminal record|prison|probation|lawsuit|abused?|confidential|between us|under nda
    off the record|vertraulich""",
    "同性恋|宗教|离婚|保密|離婚|機密",
)
RESTRICTED = Cues("top secret|strictly confidential|highly confidential|streng vertraulich", "绝密|極秘")

_RELATIVES = "|".join(
    sorted(RELATIONS - {"client", "customer", "colleague", "teammate", "manager", "intern"})
)
PERSON = Cues(
    rf"""colou?r[- ]?blind\w*|blind|(?:left|right)-handed|screen reader|vegan\w*|vegetari\w+|pescatarian
    kosher|halal|gluten|lactose
    (?:my|user's|their) (?:\w+ )?(?:{_RELATIVES}|name|birthday|pronouns|age|home|hometown|family|hobby
    hobbies|time ?zone|(?:native|first) language)s?
    (?:have|has) (?:\w+ ){{1,2}}(?:{_RELATIVES})s?|(?:^|(?<=\bi )|(?<=user ))(?:\w+ )?(?:lives?|grew up
    speaks?|eats?|drinks?|works? (?:as|at|for))
    (?:^|(?<=\bi )|(?<=user )|(?<=i've ))(?:just |recently )?(?:moved|relocated) (?:to|from)
    (?:i'm|i am|user is|^is) (?:an?|from|based in|originally|\d+)
    born|years old|married|call me|be called|goes by|native speaker
    ich (?:wohne|lebe|heiße|spreche|bin|esse|arbeite (?:als|bei))|wohnt|farbenblind|j'habite|habite
    je (?:suis|m'appelle|vis|parle)|daltoni\w+
    vivo en|vive en|me llamo|soy|daltónic[oa]""",
    "我住|住在|我叫|我是|色盲|色弱|吃素|素食|岁|住んで|と申します|名前は|ベジタリアン|歳",
)
EVERYWHERE = Cues(
    r"(?:in|for|across|on) (?:all|every|any)(?: of)?(?: my)? (?:project|repo|repositor|codebase)\w*"
    r"|everywhere|globally",
    "所有项目|すべてのプロジェクト",
)
HERE = Cues(
    r"""(?:this|the|our|that) (?:\w+ )?(?:project|repo|repository|codebase|app|service|package|module)
    maintainer|contributor
    diese[ms] (?:projekt|repo)|ce (?:projet|dépôt)|este (?:proyecto|repositorio)""",
    "这个项目|このプロジェクト",
)
WORK = Cues(
    r"code|coding|tests?|commits?|functions?|comments?|editor|librar(?:y|ies)|frameworks?|python"
    r"|typescript|javascript|diffs?|reports?"
)
