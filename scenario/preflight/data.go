package preflight

import (
	"fmt"

	"flashjudge/api"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/scenario/audit"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/checklist"
)

const (
	useSameData = "Give the judge the same --data and settings that the server was started with."
	resetSale   = "Each run needs a fresh sale: restart the server on empty storage (the reference: `judge serve --reset`), " +
		"or let `judge run --app DIR` do that. A partial run, such as `--only checks,races`, works on a used server."
	// SeeRun is the remedy for a reply that only the functional checks can explain.
	SeeRun = "`judge run` shows what is wrong with the reply."
)

// CheckData checks that a node has the users, sells what compare expects, and for a whole run has no orders. It
// leaves a node that does not answer to the functional checks.
func (p *Preflight) CheckData(node int, users []dataset.User, compare func(*buyer.Buyer) error) (lines []checklist.Line, answered bool) {
	url := p.Settings.Targets[node]
	admin := p.AdminOn(node)
	defer admin.Close()
	for _, i := range []int{0, 1, len(users) / 2, len(users) - 1} {
		admin.User = users[i]
		switch admin.WithCredentials(users[i].Name, users[i].Password).Ping().Reason {
		case history.WrongPassword:
			return []checklist.Line{p.LoginFailure(admin)}, true
		case history.Timeout:
			return nil, false
		}
	}
	admin.User = p.Admin
	if !admin.LoginWithRetry() {
		return nil, false
	}
	lines = []checklist.Line{checklist.Passed(url, "users", fmt.Sprintf("a sample of the %d can log in", len(users)))}
	if !p.Settings.IsPartial() {
		lines = append(lines, p.checkNoOrders(admin, len(users)))
	}
	items := checklist.Passed(url, "items", "as in the dataset")
	if err := compare(admin); err != nil {
		items = items.With(checklist.Fail, "the sale differs from the one expected: "+err.Error(), useSameData)
	} else if op := admin.LastOp(); !op.OK() {
		items = items.With(checklist.Warn, "could not be read", SeeRun)
	}
	return append(lines, items), true
}

// ListOrders reads the administrator's list, which may have an order from every user. It returns the
// first keep orders, or all for zero.
func (p *Preflight) ListOrders(admin *buyer.Buyer, users, keep int) ([]history.ListedOrder, history.Op) {
	admin.Timeout = max(audit.MinTimeout, p.Settings.Timeout)
	defer func() { admin.Timeout = 0 }()
	op, result := admin.Send(api.Call{Step: p.API.Step(history.ListAll), ListSize: users, KeepOrders: keep}, nil)
	return result.Orders, op
}

func (p *Preflight) checkNoOrders(admin *buyer.Buyer, users int) checklist.Line {
	orders, op := p.ListOrders(admin, users, 1)
	line := checklist.Passed(p.Settings.Targets[admin.Node], "not begun", "no orders yet")
	switch {
	case len(orders) > 0:
		return line.With(checklist.Fail, "the server already has orders", resetSale)
	case !op.OK():
		return line.With(checklist.Warn, "the administrator's list could not be read", SeeRun)
	}
	return line
}

// LoginFailure says why the buyer's last request, a login on one node, did not work.
func (p *Preflight) LoginFailure(b *buyer.Buyer) checklist.Line {
	line := checklist.Line{Subject: p.Settings.Targets[b.Node], Name: "users"}
	if op := b.LastOp(); op.Reason != history.WrongPassword {
		return line.With(checklist.Fail, "a login does not work: "+p.API.OutcomeText(&op), "Check the address and the node's log; `judge run` shows the reply.")
	}
	return line.With(checklist.Fail,
		fmt.Sprintf("user %d (%q) cannot log in, so the server's users differ from the dataset's", b.User.ID, b.User.Name), useSameData)
}
