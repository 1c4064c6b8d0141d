# The usual R tools. `Rscript peers.R TABLE FILE` times one, and prints [tool, seconds, estimates].

tools <- list(
  mixed = list("lme4", function(d) lme4::fixef(lme4::lmer(y ~ x0 + (x0 | g), d))),
  crossed = list("lme4", function(d) lme4::fixef(lme4::lmer(y ~ service + (1 | s) + (1 | d), d))),
  mixed_logistic = list("glmmTMB", function(d) {
    glmmTMB::fixef(glmmTMB::glmmTMB(y ~ x0 + (x0 | g), d, family = binomial))$cond
  }),
  cox = list("`coxph`", function(d) coef(survival::coxph(survival::Surv(time, y) ~ ., d))),
  negative_binomial = list("`glm.nb`", function(d) coef(MASS::glm.nb(y ~ ., d)))
)

words <- commandArgs(trailingOnly = TRUE)
tool <- tools[[words[1]]]
table <- read.csv(words[2])
seconds <- numeric(5)
for (run in seq_along(seconds)) {
  seconds[run] <- system.time(estimates <- tool[[2]](table))[["elapsed"]]
}
cat(sprintf('["%s", %f, [%s]]\n', tool[[1]], median(seconds), toString(sprintf("%.15g", estimates))))
