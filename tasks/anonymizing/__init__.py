"""Finds personal values in whole dialogues, and replaces them."""
