#include "dray/job.h"

int main(int argc, char** argv) { return dray::main(argc, argv); }
