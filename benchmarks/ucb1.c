/* UCB1 on ten Bernoulli arms from 0.05 to 0.95, as a scalar loop. Returns the mean regret. */
#include <math.h>
#include <stdint.h>

enum { ARMS = 10 };

double ucb1(int horizon, int runs) {
    uint64_t state = 1;
    double regret = 0;
    for (int run = 0; run < runs; run++) {
        float counts[ARMS] = {0}, wins[ARMS] = {0};
        for (int t = 0; t < horizon; t++) {
            int arm = t;
            if (t >= ARMS) {
                float level = 2 * logf(t), best = -1;
                for (int a = 0; a < ARMS; a++) {
                    float index = wins[a] / counts[a] + sqrtf(level / counts[a]);
                    if (index > best) best = index, arm = a;
                }
            }
            state = state * 6364136223846793005u + 1442695040888963407u;
            wins[arm] += (state >> 40) * 0x1p-24f < 0.05f + 0.1f * arm;
            counts[arm] += 1;
        }
        for (int a = 0; a < ARMS; a++) regret += 0.1 * (ARMS - 1 - a) * counts[a];
    }
    return regret / runs;
}
