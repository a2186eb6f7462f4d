// All that samebits::compiled holds for every dtype. Each list is one of its source files.
#include "samebits/ops/compiled/elementwise.inc"
#include "samebits/ops/compiled/gradients.inc"
#include "samebits/ops/compiled/mixed.inc"
#include "samebits/ops/compiled/others.inc"
