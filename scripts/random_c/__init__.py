"""Random C for `test_front_end.py`: types, expressions and initialisers, with no undefined behaviour but overflow."""
