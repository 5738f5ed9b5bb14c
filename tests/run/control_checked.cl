// Checks that pass change nothing.
//
// options: -lanewise-bounds=report
// run: * over 211x3
//   uint[0xcdcdcdcd; 16384] -> interp
//   noise[16384]
//   null
//   uint(width)
#include "control.cl"
