#include "start.rsh"

const int answer = ANSWER;
