"""The self-supervised objectives. A new one is a subclass of `Objective`, and a line here."""

# By name and not by import, so that settings can be checked without torch. They prepare a batch in this order.
OBJECTIVES = {
    "repl_disc": "dialoguebert.models.objectives.repl_disc:ReplacedTurn",
    "turn_disc": "dialoguebert.models.objectives.turn_disc:SwappedTurns",
    "res_sel": "dialoguebert.models.objectives.res_sel:ResponseSelection",
    "mum": "dialoguebert.models.objectives.mum:MaskedUtterance",
    "mlm": "dialoguebert.models.objectives.mlm:MaskedLanguage",
}
