"""ABRNet in torch, its training and its export. The only package that imports torch."""
