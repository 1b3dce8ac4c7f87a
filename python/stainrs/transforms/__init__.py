"""What normalizers and augmenters share: the protocol, random streams, and `Standardize`."""
