// The functions whose code is the same for float and double.
#define REAL float
#include "gamma.h"
#include "remainders.h"
