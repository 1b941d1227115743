"""What a person says about their own words: that they are not to be kept, or not meant."""

from slowwave.rules.language.patterns import Cues, either

_BIDS = r"(?:^|(?<=[,;:.(] )|(?<=\()|(?<=- )|(?<=please )|(?<=pls )|(?<=but )|(?<=and )|(?<=so )|(?<=just )|(?<=you ))"
_NOT = either(
    rf"""{_BIDS}(?:do not|don'?t|never|didn't|not|(?:must|should)(?: not|n't))(?: ever| need to| have to)?
    no need to|(?:not|n't|don'?t) want you to"""
)
_STORE = either(
    r"""remember|memori[sz]e|save|store|record|retain|log|keep|note|write|put|add|hold on to
    (?:keep|make|take) (?:an? |any )?(?:note|record)s? of"""
)
_WORDS = either(
    r"""(?:any of )?(?:this|that|it)(?: (?:part|bit|one|next \w+|info\w*|details?|conversation|chat))?
    the (?:following|next \w+|above)|what (?:i\S*|follows|comes)(?: \w+){0,4}|anything(?: \w+){0,4}"""
)
_MEMORY = r"(?:your |the |my |long-term )*(?:memory|memories)(?! \w{4})"
_STORED = rf"(?:remembered|saved|stored|recorded|on record|(?:kept )?in(?:to)? {_MEMORY})(?= ?[^\w\s]|$| but| anywhere)"
OFF_THE_RECORD = Cues(
    rf"""{_NOT} {_STORE} {_WORDS}(?: (?:down|anywhere|please|though|about me|for later))*(?= ?[^\w\s'-]| -|$| but)
    {_NOT} {_STORE} {_WORDS} (?:in|into|to|on) (?:{_MEMORY}|file|record|(?:your|my) (?:notes|profile|records?))
    {_NOT} (?:remember|memori[sz]e|save|store|record|retain|note) (?:the fact )?that (?:i|my|we|our)
    (?:not|don'?t) (?:\w+ ){{0,2}}(?:want|like) (?:{_WORDS} )?(?:to be )?{_STORED}
    (?:keep|leave) {_WORDS} (?:out of (?:{_MEMORY}|(?:your|my|the) (?:notes|profile|records?))|to yourself)
    off[ -]the[ -]record|not for (?:the record|your (?:notes|records)|{_MEMORY})|not to be {_STORED}
    (?:^|(?<=stays )|(?<=this )|(?<=this is ))(?:just |strictly )?between (?:us|you and (?:me|i)|ourselves)
    (?:this|that) (?:\w+ ){{0,3}}(?:should|must)(?: not|n't) (?:be|go|end up) {_STORED}
    forget (?:this|it) (?:after\w*|once|when|right after)
    (?:merk|speicher)e?(?: dir)? (?:das|dies|es)(?: bitte)? nicht|nicht (?:merken|speichern)(?= ?[^\w\s]|$)
    (?:^|(?<=nur )|(?<=bleibt )|(?<=ganz ))unter uns|ne (?:retiens|mémorise|enregistre) pas (?:ça|ceci|cela)
    ^entre (?:nous|nosotros)|no (?:recuerdes|guardes|memorices) (?:esto|eso)""",
    "(?:别|不要|不用|请勿)(?:记住|记下|记录|保存)(?:这|那|以下|下面|我|[,。:]|$)|别记[,。]|覚えないで|記憶しないで|オフレコ",
)
"""It covers the whole turn."""
FORGET = Cues(
    rf"""{_BIDS}forget (?:about |the fact )?(?:that|what|everything|all|i|my|we|our|where|who)
    (?:want|like|need) you to forget|stop remembering
    (?:erase|delete|disregard|unlearn) (?:what|everything) i (?:\w+ )?(?:said|told|mentioned)
    (?:delete|remove|erase|wipe|clear|drop) (?:\S+ ){{0,12}}from your memor(?:y|ies)
    vergiss(?! nicht| nie)|^oublie|^olvida""",
    "(?<![别要])忘(?:掉|记)(?:我|这|刚)|忘れて(?:ください|。|$)",
)
"""It covers its own sentence."""
TAKEN_BACK = Cues(
    r"""(?<!n't )(?<!not )(?<!never )(?<!ever )forget (?:about )?(?:that|this
    (?:what )?i (?:just |ever )?(?:said|told you|mentioned)(?: that| this| it| anything)?)(?:,? please)?\W*$"""
)
"""It covers what came before it."""

_DELIGHT = r"(?:love|adore|enjoy|live for|favou?rite|thrilled|can't wait|just what i)"
_NUISANCE = either(
    r"""(?:being|getting) (?:paged|woken|ignored|spammed|interrupted|stuck|charged|billed|yelled|ghosted|put on)
    (?:waiting|sitting|being) (?:on hold|in traffic|in (?:a )?queues?)|spam|outages?|merge conflicts?|flaky tests?
    (?:it )?when (?:\S+ ){1,4}(?:breaks?|crash(?:es)?|fails?|freezes?|dies|go(?:es)? down)
    how (?:\S+ ){1,4}(?:breaks|crashes|fails|freezes|jams)|working (?:\w+ )?(?:for free|unpaid)
    waiting (?:\w+ )?(?:minutes|hours|days|weeks|ages|forever)
    (?:losing|wasting) (?!myself|weight|time)\w+
    spending (?:\w+ ){1,4}(?:debugging|fixing|waiting|on hold|in meetings)"""
)
SARCASM = Cues(
    rf"""^(?:oh,? (?:sure|joy|goody)|yeah,? right|(?:yeah|sure|right),? (?:because|cause)
    because (?:i|we) (?:obviously|clearly|totally|just))\b.{{0,60}}\b{_DELIGHT}
    ^(?:oh,? )?(?:great|wonderful|fantastic|brilliant|perfect|lovely)[,.!] (?:another|(?:i|we) (?:just|do) love)
    {_NUISANCE},? (?:my favou?rite|just what i)
    ^oh,? i just (?:love|adore) (?:it )?(?:when|how|being|having)
    (?:love|adore|enjoy|nothing (?:more|better) than) {_NUISANCE}|^(?:yeah|sure|right),? and i(?:'m| am) the
    (?<!\S)/s(?=\W*$)|said no ?(?:one|body) ever|sarcasm(?=\))|being sarcastic
    {_DELIGHT}\b.{{0,80}}(?:\.\.\.|,| -) ?not(?=\W*$)""",
    "🙄|🙃",
)
UNMEANT = Cues(r"^not\W*$|^/s\W*$|^as if\W*$|^said no ?(?:one|body)|that was sarcasm")
"""A whole sentence that turns the one before it into a joke."""
PUZZLE = Cues(
    r"""(?:(?:is|here's|have|got) an?|this) (?:riddle|brain ?teaser
    (?:word|maths?|logic) (?:problem|puzzle|question))(?=\W*$|:| for)
    ^riddle|^what am i\W*$|^how (?:many|much) [^?]{1,60}(?:left|remain|altogether|in total|in all)(?=\W*$)"""
)
"""It makes an exercise of the whole turn."""
FILLER = Cues(
    r"""^(?:\w+, )?let me (?!be |tell|know|explain|introduce|add|clarify|say|mention|remind)\w+
    back in (?:a (?:bit|sec|minute)|five|ten|\d+ min\w*)
    ^i(?:'m| am) (?:on|looking at) the (?:\w+ )?(?:page|screen|logs)
    (?:i|we)(?:'ll| will) (?:\S+ ){0,8}(?:get back to you|come back to you|let you know|report back|be right back)
    (?:i|we)(?:'ll| will) (?:just )?(?:check|ask|forward|pass|try) (?:with|my|our|this|that|it)
    (?:i|we) (?:need|have) to (?:check|confirm|talk|speak) (?:with|to) my|^i just (?:pushed|ran|committed|merged|tried)
    ^(?:one (?:sec|second|moment)|give me a (?:sec|second|minute|moment)|bear with me|brb)
    ^i(?:'m| am) (?:getting|seeing) (?:an?|this|the) (?:\w+ )?\w*(?:error|exception)
    ^(?:i'm|i am|we're|we are) (?:\w+ )?(?:on|in) (?:the|an?|my) (?:\S+ ){1,2}(?:branch|worktree)(?! (?:of|in|office))
    ^sorry,? i was (?:in|on|away)
    ^i(?: have|'ve got| need| gotta)(?: to)? (?:go|run|dash)(?=[,.!]|$| now)
    (?:on|at) line \d+|your (?:last|latest|previous) (?:commit|change|edit|message|answer)
    (?:tests?|build|ci|it|job) (?:is|are) (?:still |now )?(?:failing|crashing|throwing)
    ^i (?:think|suspect|guess) the (?:bug|error|problem)
    ^(?:this|that) (?:function|method|test|variable|line|loop|diff|pr) (?:is|looks|seems|needs)"""
)
"""Talk that only keeps the conversation or the work at hand going."""
