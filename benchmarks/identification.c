/* EB-TCI and D-Tracking on five Bernoulli arms, as scalar loops. Each returns the mean pulls.
   They stop at the heuristic threshold for delta = 0.1, and keep the evidence that a pull leaves
   unchanged. */
#include <math.h>
#include <stdint.h>

enum { ARMS = 5, CAP = 1000000 };
static const double MEANS[ARMS] = {0.3, 0.21, 0.2, 0.19, 0.18};

typedef struct {
    double counts[ARMS], wins[ARMS], means[ARMS], log_counts[ARMS], evidence[ARMS];
    int t, leader, ties, last;
} Run;

static uint64_t state = 1;

static double uniform(void) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 11) * 0x1p-53;
}

static double divergence(double p, double q) {
    return (p > 0 ? p * log(p / q) : 0) + (p < 1 ? (1 - p) * log((1 - p) / (1 - q)) : 0);
}

static int argmax(const double *values, int *ties) {
    int best = 0;
    *ties = 1;
    for (int a = 1; a < ARMS; a++) {
        if (values[a] > values[best]) best = a, *ties = 1;
        else if (values[a] == values[best] && uniform() * ++*ties < 1) best = a;
    }
    return best;
}

static void pull(Run *run, int arm) {
    run->t += 1;
    run->last = arm;
    run->counts[arm] += 1;
    run->wins[arm] += uniform() < MEANS[arm];
    run->means[arm] = run->wins[arm] / run->counts[arm];
}

static int stops(Run *run) {
    int before = run->leader, b = run->leader = argmax(run->means, &run->ties);
    int all_moved = b != before || b == run->last || run->t == ARMS;
    double least = run->evidence[b] = INFINITY;
    for (int a = 0; a < ARMS; a++) {
        if (a == b) continue;
        if (all_moved || a == run->last) {
            double pooled = (run->wins[a] + run->wins[b]) / (run->counts[a] + run->counts[b]);
            run->evidence[a] = run->counts[b] * divergence(run->means[b], pooled)
                             + run->counts[a] * divergence(run->means[a], pooled);
        }
        if (run->evidence[a] < least) least = run->evidence[a];
    }
    return run->t >= CAP || least > log((1 + log(run->t)) / 0.1);
}

double top_two(int runs) {
    double total = 0, scores[ARMS];
    for (int number = 0, ties; number < runs; number++) {
        Run run = {0};
        for (int a = 0; a < ARMS; a++) pull(&run, a);
        while (!stops(&run)) {
            int arm = run.leader;
            if (uniform() < 0.5) {
                for (int a = 0; a < ARMS; a++) scores[a] = -run.evidence[a] - run.log_counts[a];
                arm = argmax(scores, &ties);
            }
            pull(&run, arm);
            run.log_counts[arm] = log(run.counts[arm]);
        }
        total += run.t;
    }
    return total / runs;
}

static void first_ratios(const Run *run, double *x) {
    double least = INFINITY, norm = 0, top = run->means[run->leader];
    for (int a = 0; a < ARMS; a++)
        if (a != run->leader) least = fmin(least, top - run->means[a]);
    for (int a = 0; a < ARMS; a++) {
        double r = a == run->leader ? 0 : pow(least / (top - run->means[a]), 2);
        x[a] = r / (2 - r);
        norm += x[a] * x[a];
    }
    for (int a = 0; a < ARMS; a++) x[a] = a == run->leader ? 1 : x[a] / sqrt(norm);
}

static void newton_step(const Run *run, double *x) {
    double g[ARMS], q[ARMS], above = 1, below = 0, top = run->means[run->leader];
    for (int a = 0; a < ARMS; a++) {
        if (a == run->leader) continue;
        double mean = run->means[a], u = (top + x[a] * mean) / (1 + x[a]), p = divergence(top, u);
        q[a] = divergence(mean, u);
        g[a] = p + x[a] * q[a];
        double c = g[a] * (u - mean) * (u - mean) / (u * (1 - u) * (1 + x[a]) * q[a] * q[a] * q[a]);
        above += c * g[a] - p / q[a];
        below += c;
    }
    for (int a = 0; a < ARMS; a++)
        if (a != run->leader)
            x[a] = fmin(fmax(x[a] + (above / below - g[a]) / q[a], x[a] / 4), 2 * x[a]);
}

double track_and_stop(int runs) {
    double total = 0, x[ARMS], scores[ARMS];
    for (int number = 0, ties; number < runs; number++) {
        Run run = {0};
        for (int a = 0; a < ARMS; a++) pull(&run, a);
        for (int planned_for = -1; !stops(&run);) {
            if (run.ties > 1) {
                planned_for = -1;
                pull(&run, run.leader);
                continue;
            }
            if (planned_for != run.leader) first_ratios(&run, x);
            planned_for = run.leader;
            newton_step(&run, x);
            double sum = 0, fewest = INFINITY;
            for (int a = 0; a < ARMS; a++) sum += x[a], fewest = fmin(fewest, run.counts[a]);
            double scale = fewest <= sqrt(run.t) - ARMS / 2.0 ? 0 : run.t / sum;
            for (int a = 0; a < ARMS; a++) scores[a] = scale * x[a] - run.counts[a];
            pull(&run, argmax(scores, &ties));
        }
        total += run.t;
    }
    return total / runs;
}
