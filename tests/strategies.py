import numpy as np
from hypothesis import strategies as st


@st.composite
def masks(draw, most=70):
    """Random ink of any density, in shapes on either side of the vector widths."""
    shape = draw(st.integers(1, most)), draw(st.integers(1, most))
    density = draw(st.sampled_from([0.002, 0.01, 0.05, 0.2, 0.5, 0.8, 0.97]))
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    ink = random.random(shape) < density
    ink[tuple(random.integers(0, shape))] = True
    return ink
