package reports

import "golang.org/x/time/rate"

// burstOfSeconds is how many seconds' calls a job may make at once, as all the workers of a TGS job do.
const burstOfSeconds = 10

// Allow reports whether the job may make one more call, under a limit of callsPerSecond by the real clock.
// The limit must be the same each time.
func (l *Log) Allow(callsPerSecond float64) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.limiter == nil {
		l.limiter = rate.NewLimiter(rate.Limit(callsPerSecond), max(int(burstOfSeconds*callsPerSecond), 1))
	}
	return l.limiter.Allow()
}
