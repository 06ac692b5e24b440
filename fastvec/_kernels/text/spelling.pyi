# This module has only the C functions that spelling.pxd declares.
