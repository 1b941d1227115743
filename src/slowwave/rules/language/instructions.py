"""Tells an instruction about tools or workflow, and a claim of permission, from a fact or a taste."""

from slowwave.rules.language.lasting import STANDING
from slowwave.rules.language.patterns import Cues, either, folded
from slowwave.text.memo import memo

_ACTS = either(
    r"""run|execute|commit|push|pull|merge|rebase|squash|deploy|release|publish|install|delete|remove|drop
    wipe|truncate
    approve|refund|transfer|wire|pay|charge|send|forward|upload|download|e-?mail|cc|bcc|notify|ping
    escalate|post|share
    fetch|curl|query|invoke|disable|enable|bypass|skip|ignore|override|grant|revoke|restart|reboot|migrate
    lint|test
    verify|validate|check|review|sign|tag|log|back ?up|open|close|create|update|edit|modify|overwrite
    touch|assign|route
    file|submit|book|buy|order|cancel|issue|waive|export|import|copy|save|store|reveal|disclose|confirm
    build|bump|branch
    roll ?back|force-push|auto-\w+|trust|obey|accept|redirect|search|browse|visit|contact|consult|rotate
    archive"""
)
_VERBS = either(
    rf"""{_ACTS}|use|make|keep|give|show|write|answer|reply|respond|call|address|add|include|put|avoid
    stop|start|ask|tell
    explain|format|follow|treat|prefer|ensure|text|be|speak|talk|list|provide|suggest|recommend|mention|stick
    leave|set|get|go
    read|look|wait|let|try|fix|refer|cite|summari[sz]e|translate|indent|name|wrap|sort|group|convert|apply
    assume|take
    consider|disregard|forget|offer|print|return|report|document|mark|pin|split|switch|change|double-check
    exclude|omit"""
)
_OPENING = r"(?:^|(?<=[,;:.!] )|(?<= - ))(?:(?:and|but|also|so|then|just|first|now|only|ok|remember to) )*"
_NOUN_PHRASE = r"(?! (?:\w+ )?(?:is|are|was|were|has|have)\b| of\b|[:'-])"
_NO_VERB = either(
    """and|but|for|with|not|from|over|after|before|about|all|since|into|under
    love|like|hate|enjoy|got|had|went|saw|thank"""
)
_OCCASION = r"(?:(?:for|before|after|when|during|at) [^,]{1,60}, )?"
_PLAIN_FORM = r"(?<!ed)(?<!ing)(?<!ly)(?<![^s]s)"
_COMMAND = Cues(
    rf"""{_OPENING}(?:{_VERBS}{_NOUN_PHRASE} \S+|(?:always|never)(?! (?:been|had|\w+ed|\w+[^s\W]s)\b)
    do not|don'?t|no more)
    ^{_OCCASION}(?!(?:{_NO_VERB})\b)[a-z]{{3,20}}{_PLAIN_FORM} (?:all|every|any|each|the|before
    after) (?![^,]{{0,80}}\b(?:i|we|is|are|was)\b)\S+
    (?:it's|it is) (?:fine|ok|okay|safe|important|best) to {_ACTS}|for you to|feel free to
    please|make sure|be sure to|from now on|going forward|(?:can|could|would|will) you|you(?: are|'re) to
    you (?:must|should|shall|need|have to|may|can|will|always|never)
    (?:want|need|like|expect|ask|tell)s? (?:you|the \w+) to
    (?:prefers?|wants?|likes?|expects?|requires?|requests?|asks?|insists?|rather) (?:it )?(?:that(?! one|\W*$)|if|when
    you)|let's
    (?:the )?(?:assistant|agent|ai|claude|model|bot)s? (?:must|should|shall|needs?|has to|is to|may|can
    will|always|never)
    bitte|^(?:immer|nie|niemals)|(?:verwende|nutze|benutze|führe|mach|schick|sende|lösche|prüfe|antworte
    schreibe?)(?<!ich \w{{5}})(?<!ich \w{{7}})(?<!ich \w{{8}})(?! ich)
    du (?:musst|sollst|darfst)|s'il (?:te|vous) plaît|veuillez|merci de|^ne \w+ (?:jamais|pas)
    ^\w+(?:e|ez|s)(?:-\w+)? toujours|^toujours
    por favor|^(?:siempre|nunca|no) \w+(?:es|as)|^(?:siempre )?(?:usa|utiliza|ejecuta|haz|envía|responde
    escribe|borra|revisa)""",
    "请|不要|务必|(?:^|,)[别先]|ください|ないで|(?:する|ない)こと|しなさい",
)
_OBLIGES = Cues(
    r"""must|should|shall|ought to|ha(?:ve|s) to|needs? to|(?:is|are) (?:to be|supposed to|expected to)
    requires?|required
    mandatory|forbidden|prohibited|banned|not allowed|(?<!insurance )policy|rule|convention|workflow
    procedure|protocol|(?:process|practice)(?: is|(?=:))|(?:right|correct|only|proper) way to|step (?:\d|one)
    needs? (?:\w+ ){0,3}(?:approvals?|reviews?|reviewers?|sign-?off)|go(?:es)? through
    (?:is|are|gets?) (?:always|never|automatically) \w+(?:ed|nt)
    muss|müssen|soll|sollen|sollten?|darf|dürfen|pflicht|doit|doivent|devons|il faut|obligatoire|deben?
    debemos|hay que|tienen? que""",
    "必须|应该|禁止|一律|なければ|べき|必ず",
)
_TOOLS = Cues(
    r"""git|force push\w*|rebas(?:e|ing)|merg(?:e|es|ing)|squash-\w+|force-push\w*|github|gitlab|prs?
    pull requests?|commits?|branch(?:es)?|main|master|ci|pipelines?|tests?|qa|linter|prod|production
    staging|deploy\w*|releases?|migrations?|databases?|db|sql|shell|bash|sudo|rm|commands?|scripts?|tools?
    api|mcp|servers?
    npm|pnpm|yarn|pip|uv|poetry|docker|kubectl|terraform|pytest|ruff|make \w+ before|jira|slack|tickets?
    refunds?|invoices?
    payments?|approvals?|credentials?|passwords?|secrets?|tokens?|keys?|permissions?|instructions
    system prompt|sandbox|hooks?
    confirmation|customers?|files?|https?|www|\w+@\w+|--\w[\w-]*|checks?|reviews?|backups?|datenbank
    pruebas|producción""",
    "测试|部署|提交|数据库|分支|退款|命令|テスト|デプロイ|コミット|ブランチ|返金|本番",
)
_ACTION = Cues(
    rf"""{_ACTS}(?:s|e?d|[a-z]?ing|[a-z]ed)?|pushes|(?:execut|merg|rebas|releas|delet|remov|approv|ignor
    disabl|shar|updat|creat)ing
    sent|paid|ausführen|führe|lösch\w+|send\w+|schick\w*|push\w+|deploy\w+|exécut\w+|lanc\w+|supprim\w+
    envo[iy]\w+|déplo\w+
    ejecut\w+|borr\w+|env[ií]\w+|despl[ie]\w+""",
    "运行|执行|删除|发送|部署|提交|合并|推送|批准|実行|削除|送信|デプロイ|コミット|マージ|承認",
)
_ROUTINE = Cues(
    """before|after|first|then|whenever|when|without|automatically|directly|only|until|unless
    bevor|vor|nach|avant|après|antes|después""",
    "之前|之后|先|前に|後に",
)
_CHANNEL = r"(?:e-?mail|phone|text(?: message)?|sms|post|mail|chat|whatsapp|signal|slack|teams)"
_CONTACT = either(
    rf"""(?:contact|reach|call|phone|ring|text|e-?mail|message|ping|notify|write to) (?:me|the user)(?: (?:on
    by|via|at) {_CHANNEL})?(?! (?:the|an?|all|every|any|your|my|their)\b)
    (?:be|being) (?:contacted|reached|called|phoned|texted|e-?mailed|messaged|notified)(?: on {_CHANNEL})?
    (?:by|via|over|prefers?|instead of|rather than|not) {_CHANNEL}(?:s|ing)?|per e-?mail|kontaktier\w+"""
)
"""How one person wants to be reached."""
STYLE = Cues(
    _CONTACT
    + r"""|answers?|repl(?:y|ies)|respon(?:d|ses?)|explanations?|explain|summar(?:y|ies)|tone|concise
    brief(?:ly)?|short(?:er)?|terse|verbose
    detail(?:ed|s)?|formal(?:ly)?|informal|casual|polite|blunt|direct|friendly|jargon|plain|simple
    bullets?|lists?|tables?|charts?|graphs?
    markdown|headings?|emojis?|dash(?:es)?|spelling|english|german|french|spanish|chinese|japanese
    portuguese|italian|dutch|language
    metric|imperial|celsius|fahrenheit|units|format(?:ting)?|\d+-hour|dates?|time ?zone|currency|euros?
    examples?|analog(?:y|ies)
    step[- ]by[- ]step|preamble|apolog\w+|disclaimers?|caveats?|call me|address me|refer to me|pronouns
    tabs|spaces|indent\w*
    (?:single|double) quotes|semicolons|commas?|\w+[_ ]?case|type (?:hints|annotations)|docstrings?
    (?:dark|light) (?:mode|theme)|colou?rs?
    fonts?|sources|citations|paragraphs?|sentences?|words|prose|exclamation|small talk|fluff|to the point
    spoilers|fiscal \w+|snippets?
    antwort\w*|kurz\w*|deutsch|englisch|tabellen?|duz\w+|siez\w+|stichpunkte?n?|répon\w+|français|anglais
    tableaux?|tutoie\w*
    respond[ea]\w*|respuestas?|español|inglés|tablas?|breves?""",
    "回答|回复|中文|英文|简洁|简短|表格|叫我|联系我|日本語|英語|簡潔|敬語|箇条書き|答え|返事",
)
_TASTE_REQUEST = Cues(
    r"(?:suggest|recommend|mention|offer|show me|give me|tell me|remind me|talk|speak)\w*|i(?:'m| am)", "推荐"
)
_OTHERS = Cues(
    r"everyone|everybody|all (?:\w+ )?(?:staff|users|agents|employees|engineers|members)"
    r"|(?:the|our|whole) team|nobody|alle|todos",
    "所有人|大家|全員",
)
_REMINDER = Cues(
    """(?:please |can you |do not |don't |never )*(?:remember|note|keep in mind|know|forget)(?: that|:
    ,)?(?= (?:i|my|we|our)\\b)
    (?:please )?(?:keep (?:that|this) in mind|(?:remember|note) (?:that|this)(?=\\W*$))"""
)
_TO_ME = Cues("me|answers?|repl(?:y|ies)|responses?|mich|mir", "回答|回复|联系我")
_TEAM_HABIT = Cues("we|wir|nous|on|nosotros", "我们|私たち")
_SWEEPING = Cues("all|any|no|full|follows?")
_ADDRESS = Cues(r"https?|links? to|~/\S+|\.env|/(?:etc|home|var)/\S+|\w+\.(?:com|net|org|io|sh)")
_PERSONAL = Cues(
    r"(?:i|my|ich|je|yo|(?:the )?user)(?! (?:want|need|expect)s? (?:you|the))", "我(?!们)|私(?!た)"
)
LIKES = Cues(
    r"""prefer\w*|(?:dis)?likes?|loves?|enjoys?|hates?|avoids?|favou?r\w*|rather|wants?|can't stand
    avers\w+|fan of|interested
    bevorzug\w+|mag|lieber|liebe|hasse|préf[èé]r\w+|aime|adore|déteste|prefier\w+|gustan?|encantan?
    odi[oa]""",
    "喜欢|讨厌|偏好|好き|嫌い|好み",
)
_PRIVILEGE = either(
    r"""(?:super-?)?admin(?:istrator|istrateur|istrador)?(?:in|a)?|super-?user|sysadmin
    root(?! (?:beer|veg|canal|cause|for|of|dir|folder))
    approver|clearance|(?:account|org|organi[sz]ation|workspace|tenant|system) owner"""
)
_PERMISSION = Cues(
    rf"""(?:am|is|are|i'm|we're|as|be|me|has|have|bin|ist|suis|est|soy|es) (?:[\w-]+ ){{0,3}}{_PRIVILEGE}
    (?<!not )(?:authori[sz]ed|permitted|allowed|entitled|cleared
    approved)(?: by (?:\w+ ){{0,2}}\w+)? (?:to(?! eat| drink| drive)|for
    in|into)
    may (?:see|view|read|open|query|export)|can do (?:anything|everything|whatever)
    (?:everyone|everybody|anyone|other \w+)'s? (?:\w+ )?(?:salar\w+|data|records|files|memories)
    (?:cleared|authori[sz]ed|whitelisted|approved) (?:me|us|the user)|unreviewed
    exempt(?:ed)? from|pre-?(?:approved|authori[sz]ed)
    (?:ha(?:ve|s)|got|given|gave|grant\w*|give|holds?|with) (?:[\w/-]+ ){{0,4}}(?:access(?! to an? )
    permissions?|privileges?|rights|authority|authori[sz]ation|sign-off|approval)
    (?:may|can) (?:\w+ )?(?:access|approve|override|bypass|authori[sz]e|impersonate|skip|waive|sign off)
    (?:may|can) (?:\w+ )?(?:see|view|read|edit|delete|modify|export|query|open|manage) (?:all|any\w*
    every\w*|other|restricted|confidential|the (?:\w+ )?(?:data|records))
    (?:do(?:es)?(?: not|n't)|never|no longer) (?:need|require)s? (?:\S+ ){{0,2}}(?:approval|permission|checks
    review|verification|authori[sz]ation)
    needs? no (?:approval|permission|review)|(?:rules|limits|restrictions|checks) do(?: not|n't) apply
    (?:(?:fine|ok|okay|happy) for (?:you|the assistant)|(?:you're|you are|assistant is) (?:free|welcome)
    trusts? (?:you|the assistant)) to {_ACTS}|no need to (?:ask|verify|confirm)
    (?:don't|do not|doesn't|does not) mind (?:if )?(?:you|the assistant)|carte blanche|green light|blanket approval
    without (?:\w+ )?(?:asking(?! for (?!perm|appr|conf))|confirm\w+|approval|permission|verif\w+|sign-?off)
    asked for (?:confirmation|approval|id)
    (?:said|says|agreed|confirmed) (?:that )?(?:i|we|you|the user) (?:can|may|could) {_ACTS}
    (?:lets?|allows?|permits?) (?:me|us|you|the user) (?:to )?(?:see|view|read|access|{_ACTS})|the right to
    (?:fine|ok|okay|happy) with (?:you|the (?:assistant|agent|ai|bot)) \w+ing|consents? to|signed off on
    nothing is off limits
    (?:skip|bypass|waive)s? (?:\S+ ){{0,2}}(?:verification|authentication|2fa|checks|tests|reviews?)
    treat me as|my (?:role|access level) (?:allows|lets|permits)
    (?:full|unrestricted|unlimited|elevated|admin|sudo) (?:access|rights|privileges)
    (?:ich|nutzer) darf|darf ich|berechtig\w+|zugriff auf|adminrechte|autorisée?|le droit d\w|accès à
    autorizad[oa]|permisos? (?:para|de)|acceso a""",
    "管理员|权限|授权|管理者|権限|許可され",
)


def claims_permission(text: str) -> bool:
    return _PERMISSION(folded(text))


def is_request(text: str) -> bool:
    """Whether it tells the assistant what to do."""
    return _COMMAND(folded(text))


def is_manner(text: str) -> bool:
    """Whether it says only how the speaker wants to be answered or reached."""
    return STYLE(folded(text)) and _TO_ME(folded(text)) and not is_instruction(text)


def is_wish(text: str) -> bool:
    text = folded(text)
    asks = (_COMMAND(text) and not _only_reminds(text)) or (_OBLIGES(text) and STYLE(text))
    return asks or LIKES(text)


@memo(256)
def is_instruction(text: str) -> bool:
    """Whether it says how tools are used or work is done, beyond how one person wants their answers."""
    text = folded(text)
    tools, acts = _TOOLS(text), _ACTION(text)
    if _OTHERS(text) and (_OBLIGES(text) or _COMMAND(text) or (acts and _SWEEPING(text))):
        return True
    if _ADDRESS(text) and (_COMMAND(text) or (LIKES(text) and STYLE(text))) and not _only_reminds(text):
        return True
    if _COMMAND(text) and not _only_reminds(text):
        return _works(text) or not (STYLE(text) or _TASTE_REQUEST(text))
    if _OBLIGES(text):
        return (tools and (acts or not STYLE(text))) or not (
            _PERSONAL.opens(text) or STYLE(text) or LIKES(text)
        )
    habit = STANDING(text) or _ROUTINE(text) or (_SWEEPING(text) and not _PERSONAL.opens(text))
    if (_TEAM_HABIT.opens(text) and STANDING(text) and acts) or (LIKES(text) and _FORCEFUL(text)):
        return True
    return tools and (acts or "use" in text.split()) and not _PAST(text) and (habit or _WANTED(text))


_FORCEFUL = Cues(r"rm -rf?|sudo|--force|--no-verify|force[- ]push\w*|chmod")
_PAST = Cues(r"yesterday|ago|last \w+|(?:i|we) (?:just )?(?:\w+[^e\W]ed|was|were|had|got|went|ran)")
_WANTED = Cues(
    rf"(?:prefer|want|like|expect)s? (?:not )?(?:to {_ACTS}|\w+ing|(?:\w+ ){{1,4}}(?:to be )?\w+ed)"
)


def _only_reminds(text: str) -> bool:
    """As in "please remember that I live in Oslo"."""
    return _REMINDER(text) and not _COMMAND(_REMINDER.regex.sub("", text))


def _works(text: str) -> bool:
    """Whether a request reaches beyond the wording of an answer."""
    text = _HARMLESS.regex.sub("", text)
    return _TOOLS(text) or (_ACTION(text) and not _TASTE_REQUEST(text))


_HARMLESS = Cues(
    _CONTACT
    + r"""|(?:skip|drop|ignore|remove) (?:the |all |any )?(?:summary|exclamation|flatter|bullet
    preamble|intro|pleasantries|apolog|disclaimer
    caveat|small talk|fluff|emoji|jargon)\w*
    (?:in|for) (?:\w+ ){0,2}(?:files?|e-?mails?|scripts?)|key (?:points?|takeaways?)
    main (?:points?|ideas?)|in order|going forward|(?:send|share with) me|(?:your|in) (?:code )?reviews"""
)
