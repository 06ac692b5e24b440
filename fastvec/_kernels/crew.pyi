# This module has only the C function that crew.pxd declares.
