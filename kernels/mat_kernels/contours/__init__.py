"""CPU loops over straight pieces, each a row of x1, y1, x2, y2. Pixel centres are whole numbers."""
