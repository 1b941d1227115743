"""The classifier that tells whether a sentence's date is behind, ahead, or comes round again."""

from training.recipe import HERE, Recipe, labelled

RECIPES = [Recipe("tense", lambda: labelled(HERE / "tenses.txt"), embedded=())]
