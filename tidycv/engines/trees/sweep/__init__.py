"""Shortcut: the splits of a whole level of nodes, without sorting any column again.

scikit-learn sorts every column in every node. A split that wins by more than rounding could decide
is the one that it would find. Any other node is left to it.
"""
