"""The torch modules of ABRNet and of the fusion network."""
