"""The self-supervised objectives. A new one is a subclass of `Objective`, and a line here."""

# By name and not by import, so that settings can be checked without torch. They prepare a batch in this order.
OBJECTIVES = {
    "repl_disc": "dialoguebert.models.objectives.repl_disc:ReplacedTurn",
    "nsp": "dialoguebert.models.objectives.nsp:NextSentence",
    "turn_disc": "dialoguebert.models.objectives.turn_disc:SwappedTurns",
    "msm": "dialoguebert.models.objectives.msm:MaskedSelection",
    "mum": "dialoguebert.models.objectives.mum:MaskedUtterance",
    "res_sel": "dialoguebert.models.objectives.res_sel:ResponseSelection",
    "mlm": "dialoguebert.models.objectives.mlm:MaskedLanguage",
}
