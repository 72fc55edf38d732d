// A cell of the rabbit's sinoatrial node: the model of Zhang, Holden, Kodama, Honjo, Lei, Varghese
// and Boyett (2000), as corrected by Garny, Kohl, Hunter, Boyett and Noble (2003).
//
// It is plain C, which both the host's compiler and the device's take. The units are s, mV, nA, uS
// and uF. Each "tissue ? a : b" chooses between Garny's fit for strands and that for single cells.
#pragma once

#ifndef DEVICE_CODE
#include <cmath>
#define FUNCTION inline
using std::cbrt;
using std::exp;
using std::expm1;
using std::fabs;
#endif

/// What does not change. Each name is that of a current's conductance or scale, but for the first
/// two.
struct Cell {
  double grade;  ///< From 0 at the node's centre to about 1 at its periphery.
  double capacitance;
  double sodium, calcium_l, calcium_t, transient, sustained, rapid, slow, funny;
  double sodium_leak, calcium_leak, potassium_leak, exchanger, pump, calcium_pump;
};

/// The potential, and the gates.
struct State {
  double v;
  double m, h1, h2, d_l, f_l, d_t, f_t, q, r, p_af, p_as, p_i, xs, y;
};

/// x / (e^x - 1), which is 0 / 0 at 0. Away from there exp is as exact, and quicker.
FUNCTION double bernoulli(double x) {
  if (fabs(x) > 0.5) return x / (exp(x) - 1);
  return x == 0 ? 1 : x / expm1(x);
}

FUNCTION double sigmoid(double x) { return 1 / (1 + exp(-x)); }

/// Where a gate is after `time` constants at a fixed potential. Most gates are slow, and a short
/// series is then as exact as exp.
FUNCTION double relaxed(double gate, double rest, double time) {
  if (time > 0.03) return rest + (gate - rest) * exp(-time);
  const double square = time * time;
  const double odd = 1 + square * (1.0 / 6 + square * (1.0 / 120 + square * (1.0 / 5040)));
  const double even = 1.0 / 2 + square * (1.0 / 24 + square * (1.0 / 720));
  return gate + (rest - gate) * (time * odd - square * even);
}

/// All that flows out through the membrane. The concentrations are fixed, in mM: sodium 8 inside
/// and 140 outside, potassium 140 and 5.4, calcium 0.0001 and 2. Faraday's constant is the model's
/// 96845.
FUNCTION double ionic_current(const struct Cell* c, const struct State* s, bool tissue) {
  const double thermal = 8314.0 * 310 / 96845;
  const double e_na = thermal * 2.8622008809294686;   // ln(140 / 8)
  const double e_k = thermal * -3.2552434690390757;   // ln(5.4 / 140)
  const double e_ks = thermal * -2.6815921421391886;  // The same, with 3% of the sodium.
  const double e_ca = thermal * 4.951743776268064;    // ln(2 / 0.0001) / 2
  const double v = s->v;

  const double slow_share =
      0.09518 * exp(-0.06306 * (v + 34.4)) / (1 + 1.662 * exp(-0.2251 * (v + 63.7))) + 0.08693;
  const double open = s->m * s->m * s->m * (s->h1 + slow_share * (s->h2 - s->h1));
  const double inward = bernoulli(v / thermal);
  const double sodium = c->sodium * open * 96845 * (8 * (inward + v / thermal) - 140 * inward);

  const double calcium =
      c->calcium_l * (s->f_l * s->d_l + 0.006 * sigmoid((v + 14.1) / 6)) * (v - 46.4) +
      c->calcium_t * s->d_t * s->f_t * (v - 45);
  const double potassium = ((c->transient * s->q + c->sustained) * s->r +
                            c->rapid * (0.6 * s->p_af + 0.4 * s->p_as) * s->p_i) *
                               (v - e_k) +
                           c->slow * s->xs * s->xs * (v - e_ks);
  const double funny = c->funny * s->y * (2 * v - (tissue ? 77.6 - 102 : e_na + e_k));
  const double leaks =
      c->sodium_leak * (v - e_na) + c->calcium_leak * (v - e_ca) + c->potassium_leak * (v - e_k);

  const double efflux = 8 * 8 * 8 * 2.0;
  const double influx = 140 * 140 * 140 * 0.0001;
  const double tilt = exp(0.03743 * v / 2);
  const double exchanger =
      c->exchanger * (efflux * tilt - influx / tilt) / (1 + 0.0001 * (efflux + influx));
  const double inside = 8 / (5.64 + 8);
  const double outside = 5.4 / (0.621 + 5.4);
  const double pumps =
      c->pump * (inside * inside * inside * outside * outside * 1.6) / (1.5 + exp(-(v + 60) / 40)) +
      c->calcium_pump * (0.0001 / (0.0001 + 0.0004));
  return sodium + calcium + potassium + funny + leaks + exchanger + pumps;
}

FUNCTION void move_sodium_gates(struct State* s, double dt) {
  const double v = s->v;
  const double tau_m = 0.0006247 / (0.8322166 * exp(-0.33566 * (v + 56.7062)) +
                                    0.6274 * exp(0.0823 * (v + 65.0131))) +
                       4.569e-5;
  s->m = relaxed(s->m, cbrt(sigmoid((v + 30.32) / 5.46)), dt / tau_m);
  const double h = sigmoid(-(v + 66.1) / 6.4);
  const double tau_h1 =
      3.717e-6 * exp(-0.2815 * (v + 17.11)) / (1 + 0.003732 * exp(-0.3426 * (v + 37.76))) +
      0.0005977;
  const double tau_h2 =
      3.186e-8 * exp(-0.6219 * (v + 18.8)) / (1 + 7.189e-5 * exp(-0.6683 * (v + 34.07))) + 0.003556;
  s->h1 = relaxed(s->h1, h, dt / tau_h1);
  s->h2 = relaxed(s->h2, h, dt / tau_h2);
}

FUNCTION void move_calcium_gates(struct State* s, double grade, bool tissue, double dt) {
  const double v = s->v;
  const double d_rate = (tissue ? 28.4 : 28.39) * 2.5 * bernoulli(-(v + 35) / 2.5) +
                        84.9 / 0.208 * bernoulli(-0.208 * v) +
                        (tissue ? 11.42 : 11.43) / 0.4 * bernoulli(0.4 * (v - 5));
  s->d_l =
      relaxed(s->d_l, sigmoid((v + (tissue ? 22.2 : 22.3 + 0.8 * grade)) / 6), dt * d_rate / 2);
  const double x = (v + 28) / 4;
  const double f_rate = (tissue ? 3.12 : 3.75) * 4 * bernoulli(x) + (tissue ? 25 : 30) * sigmoid(x);
  s->f_l = relaxed(s->f_l, sigmoid(-(v + 45) / 5), dt * f_rate / (tissue ? 1 : 1.2 - 0.2 * grade));

  const double rise = exp((v + 26.3) / 30);
  s->d_t = relaxed(s->d_t, sigmoid((v + 37) / 6.8), dt * 1068 * (rise + 1 / rise));
  const double t_rate = 15.3 * exp(-(v + (tissue ? 71.7 : 71 + 0.7 * grade)) / 83.3) +
                        15 * exp((v + (tissue ? 71.7 : 71)) / 15.38);
  s->f_t = relaxed(s->f_t, sigmoid(-(v + 71) / 9), dt * t_rate);
}

FUNCTION void move_potassium_gates(struct State* s, double grade, bool tissue, double dt) {
  const double v = s->v;
  const double shift = tissue ? 0 : grade;
  const double q_rate = 0.5686 * exp(-0.08161 * (v + 39 + 10 * shift)) +
                        0.7174 * exp((0.2719 - 0.1719 * shift) * (v + 40.93 + 10 * shift));
  const double tau_q = tissue ? 0.0101 + 0.06517 / q_rate : 0.001 / 3 * (30.31 + 195.5 / q_rate);
  s->q = relaxed(s->q, sigmoid(-(v + 59.37) / 13.1), dt / tau_q);
  const double r_rate = 1.037 * exp(0.09012 * (v + 30.61)) + 0.369 * exp(-0.119 * (v + 23.84));
  const double tau_r = tissue ? 0.001 * (2.98 + 19.59 / r_rate) : 0.0025 * (1.191 + 7.838 / r_rate);
  s->r = relaxed(s->r, sigmoid((v - 10.93) / 19.7), dt / tau_r);

  const double u = v - (tissue ? 10 : 9);
  const double p_a = sigmoid((u + 23.2) / 10.6);
  s->p_af = relaxed(s->p_af, p_a, dt * (37.2 * exp(u / 15.9) + 0.96 * exp(-u / 22.5)));
  s->p_as = relaxed(s->p_as, p_a, dt * (4.2 * exp(u / 17) + 0.15 * exp(-u / 21.6)));
  s->p_i = relaxed(s->p_i, sigmoid(-(v + 18.6) / 10.1), dt / (tissue ? 0.006 : 0.002));

  const double xs_opening = 14 * sigmoid((v - 40) / 9);
  const double xs_rate = xs_opening + exp(-v / 45);
  s->xs = relaxed(s->xs, xs_opening / xs_rate, dt * xs_rate);
  const double y_opening = exp(-(v + 78.91) / 26.63);
  const double y_rate = y_opening + exp((v + 75.13) / 21.25);
  s->y = relaxed(s->y, y_opening / y_rate, dt * y_rate);
}

/// The first half of a step: the cell alone. Gates move exactly, and the potential by Euler's rule.
FUNCTION void react(const struct Cell* c, struct State* s, bool tissue, double dt) {
  const double current = ionic_current(c, s, tissue);
  move_sodium_gates(s, dt);
  move_calcium_gates(s, c->grade, tissue, dt);
  move_potassium_gates(s, c->grade, tissue, dt);
  s->v -= dt * current / c->capacitance;
}

/// The second half: the current from its neighbours. A cell at an end is its own neighbour there.
FUNCTION void couple(const struct Cell* c, struct State* s, double before, double after,
                     double coupling, double dt) {
  s->v += dt * coupling * ((before - s->v) + (after - s->v)) / c->capacitance;
}
