"""Stored pickles name this function, so it must stay where it is."""

import numpy as np


def count_letters(texts):
    return np.array([[text.count(letter) for letter in "aehiklnopstw"] for text in texts], float)
