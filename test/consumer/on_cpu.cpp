#include "model.hpp"

int main() { return model_is_right(samebits::cpu()) ? 0 : 1; }
