package indexer

import (
	"context"
	"maps"
	"time"

	"github.com/finalityd/finalityd/internal/chain"
)

// Limits on the questions of one step. The rest is left to look-ups.
const (
	questionLimit   = 500
	questionTimeout = 2 * time.Second
	// optionalTimeout is for questions that only explain a verdict.
	optionalTimeout = 500 * time.Millisecond
)

func (e *entry) hasQuestions() bool { return len(e.Questions()) > 0 }

// ask puts the requests' open questions to the nodes, each once, and reports whether any was answered.
func (g *gathering) ask(ctx context.Context) bool {
	var questions []chain.Question
	askers := map[chain.Question][]*entry{}
	timeout := optionalTimeout
	for _, e := range g.entries {
		if e.isPutOff() {
			continue
		}
		for _, question := range e.Questions() {
			if !g.asked[question.Question] && len(g.asked) < questionLimit {
				g.asked, questions = withEntry(g.asked, question.Question, true), append(questions, question.Question)
				if !question.Optional {
					timeout = questionTimeout
				}
			}
			askers[question.Question] = append(askers[question.Question], e)
		}
	}
	if len(questions) == 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answers := g.Nodes.Ask(ctx, questions)
	maps.DeleteFunc(answers, func(_ chain.Question, answer chain.Answer) bool { return answer.MayPass }) // look-ups ask again
	for question, answer := range answers {
		for _, e := range askers[question] {
			e.Answer(question, answer)
		}
	}
	return len(answers) > 0
}
