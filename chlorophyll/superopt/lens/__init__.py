"""Bidirectional enumeration, after LENS (Phothilimthana and others, ASPLOS 2016).

forward.py    prefixes, in classes by the state that they reach on the tests
backward.py   suffixes, in classes by what they ask of the state before them
join.py       which prefix and suffix meet, judged first on the low bits alone
search.py     which side to lengthen next
"""
