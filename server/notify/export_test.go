package notify

import "time"

// Message is what a webhook receives.
type Message = message

// Hurry shortens every wait.
func (n *Notifier) Hurry() *Notifier {
	const moment = 20 * time.Millisecond
	n.pace = pace{poll: moment, firstRetry: moment, lastRetry: 4 * moment, slack: moment, silence: moment}
	return n
}
