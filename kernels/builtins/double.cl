// The functions whose code is the same for float and double.
#define REAL double
#include "gamma.h"
#include "remainders.h"
