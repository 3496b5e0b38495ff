"""The systems of Gu et al. (2020), as published: the yardsticks for our defaults."""
