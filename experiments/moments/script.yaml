# What the scripted recordings say and show. A model wrote the script and the questions, so they are
# model-labelled. Each seed draws some of the entries in its own order, and a number for each {n}.

# A topic is one slide. `ask_said` is answered only by its narration, `ask_first` only by its first
# line, and `ask_last` only by its last line, which appears late.
topics:
  - title: Pricing
    shows: ["Price per seat: ${n}", "Billed once a year", "Schools pay half"]
    says: We lost our largest customer in March, because a rival offered them free migration.
    ask_said: Why did the biggest client leave?
    ask_first: How much does one seat cost?
    ask_last: Is there a discount for education?
  - title: Hiring
    shows: ["{n} open engineering roles", "Interviews take two rounds", "Referral bonus doubled"]
    says: Our head of design is going on parental leave, and will be back after the summer.
    ask_said: Who is taking time off for a baby?
    ask_first: How many vacancies are there for engineers?
    ask_last: What do I get for referring a friend?
  - title: Reliability
    shows: ["Uptime was 99.{n} percent", "Three regions", "Backups are tested every Friday"]
    says: The worst outage began when a digger cut through a cable outside the data centre.
    ask_said: What caused the big outage?
    ask_first: What was the uptime?
    ask_last: How often do they check the backups?
  - title: The mobile app
    shows: ["Rated 4.{n} stars", "Now on tablets", "Offline mode ships in June"]
    says: People keep telling us that it drains their battery, so we have stopped tracking location.
    ask_said: What was done about the complaints over battery life?
    ask_first: What rating does the app have?
    ask_last: When can it be used without a connection?
  - title: Support
    shows: ["Median reply in {n} minutes", "Chat and email", "Portuguese added this quarter"]
    says: Nearly a third of all the tickets come from people who have forgotten their password.
    ask_said: What are most tickets about?
    ask_first: How quickly does support respond?
    ask_last: Which new language is offered?
  - title: Security
    shows: ["{n} findings closed since the audit", "Single sign-on", "Hardware keys for all admins"]
    says: Somebody left a laptop on a train last month, but luckily the disk was encrypted.
    ask_said: Was a computer lost?
    ask_first: How many audit findings were fixed?
    ask_last: Who must use a hardware key?
  - title: The office
    shows: ["Lease ends in {n} months", "Two floors", "Bicycle storage in the basement"]
    says: The neighbours have complained about the noise from our parties on the roof.
    ask_said: Why are the people next door unhappy?
    ask_first: When does the lease run out?
    ask_last: Where can I park my bike?
  - title: Marketing
    shows: ["Newsletter has {n},000 readers", "Two webinars a month", "Trade fair booth in Lisbon"]
    says: The radio adverts were a waste of money, and we will not be buying any more of them.
    ask_said: Which advertising did not pay off?
    ask_first: How large is the newsletter's audience?
    ask_last: In which city is the trade fair?
  - title: Shipping
    shows: ["{n} percent arrive next day", "Tracking on every order", "Returns are free for a month"]
    says: A strike at the harbour held up four of our containers for almost {n} days.
    ask_said: What delayed the containers?
    ask_first: What share of parcels is delivered overnight?
    ask_last: What does it cost to send something back?
  - title: Finance
    shows: ["Cash lasts {n} more months", "No debt", "Travel budget is frozen"]
    says: A pension fund from Norway has offered to invest, and the board will vote on it next week.
    ask_said: Who wants to put money into the company?
    ask_first: How long until the cash runs out?
    ask_last: Can we still spend on trips?
  - title: Sustainability
    shows: ["Emissions down {n} percent", "Report due in autumn", "Solar panels on the warehouse"]
    says: We tried packaging made from mushrooms, but it fell apart whenever it rained.
    ask_said: What went wrong with the new packaging?
    ask_first: By how much have emissions fallen?
    ask_last: Where is solar power installed?
  - title: Research
    shows: ["{n} patents filed", "Four doctoral students", "Prototype weighs under a kilogram"]
    says: The idea for the new sensor came to an intern while she was watching bats in a cave.
    ask_said: What inspired the sensor?
    ask_first: How many patent applications are there?
    ask_last: How heavy is the prototype?
  - title: Training
    shows: ["{n} hours of courses per person", "Mentors for newcomers", "First aid class on Tuesday"]
    says: The most popular session by far was the one where an actor taught us public speaking.
    ask_said: Which workshop did people like best?
    ask_first: How much course time does each employee get?
    ask_last: On which day is first aid taught?
  - title: Legal
    shows: ["Contracts cut to {n} pages", "Plain English", "Trademark granted in Japan"]
    says: A photographer is suing us, because we used her picture on a poster without asking.
    ask_said: Why is there a lawsuit?
    ask_first: How long are the contracts now?
    ask_last: In which country is the brand name protected?
  - title: The factory
    shows: ["{n} units built per hour", "Two shifts", "Closed for maintenance in August"]
    says: We had to change our supplier of screws after a whole batch started to rust.
    ask_said: Why was a supplier replaced?
    ask_first: How fast is production?
    ask_last: When does the plant shut down?
  - title: Community
    shows: ["{n} local user groups", "A public forum", "Hackathon prize is a telescope"]
    says: A retired teacher translated the entire manual into Greek, and refused to be paid for it.
    ask_said: Who volunteered to translate the documentation?
    ask_first: How many user groups exist?
    ask_last: What can you win at the hackathon?

# A command's question is answered only by what it prints.
commands:
  - types: pytest -q
    prints: ["FAILED tests/test_cart.py::test_coupon - rounding error in discount", "1 failed, {n} passed"]
    ask: Which test broke?
  - types: git push
    prints: ["To origin", " ! [rejected] main -> main (non-fast-forward)", "hint: the remote has newer commits"]
    ask: When was the push refused?
  - types: df -h /var
    prints: ["Filesystem  Size  Used  Avail  Use%", "/dev/sda2   {n}G   full  0      100%", "warning: no space left on device"]
    ask: When did the disk run out of space?
  - types: ./manage migrate
    prints: ["Applying 00{n}_add_invoice_table... OK", "Database schema is up to date"]
    ask: When was the table for invoices created?
  - types: ./check-tls
    prints: ["issuer: internal authority", "certificate expires in {n} days"]
    ask: How long is the certificate still valid?
  - types: make build
    prints: ["compiling {n} files", "checkout.c:{n}: undefined reference to 'tax_rate'", "make: *** Error 1"]
    ask: Which symbol could the linker not find?
  - types: ./serve
    prints: ["starting workers", "bind failed: port 80{n} is already in use"]
    ask: Why would the server not start on its port?
  - types: npm audit
    prints: ["scanned {n} packages", "2 high severity vulnerabilities in image-resizer"]
    ask: Which dependency has security holes?
  - types: tail -3 worker.log
    prints: ["job {n} started", "job finished", "worker killed: out of memory"]
    ask: When did a process run out of RAM?
  - types: ./bench
    prints: ["warming up", "{n}00 requests per second", "p99 latency {n} ms"]
    ask: What throughput was measured?
  - types: git merge redesign
    prints: ["Auto-merging header.css", "CONFLICT (content): both branches changed header.css"]
    ask: Which file had a merge conflict?
  - types: ./nightly
    prints: ["archiving {n} folders", "snapshot uploaded to cold storage", "checksum verified"]
    ask: Where was the snapshot saved?
  - types: crontab -l
    prints: ["# send the sales report every Monday morning", "0 7 * * 1 ./report --mail"]
    ask: When is the weekly sales report scheduled?
  - types: cat payroll.db
    prints: ["cat: payroll.db: Permission denied"]
    ask: When was access to a file not allowed?
  - types: ./release
    prints: ["health check failed on canary", "rolling back to version 2.{n}"]
    ask: When was a deployment reverted?
  - types: ./lint
    prints: ["orders.py:{n} unused variable 'subtotal'", "orders.py:{n} line too long", "2 problems"]
    ask: Which variable is never used?
  - types: ./import customers.csv
    prints: ["read {n}0 rows", "skipped {n} duplicate email addresses"]
    ask: How many repeated emails were left out?
  - types: sensors
    prints: ["fan1: {n}00 RPM", "CPU temperature: {n} C"]
    ask: How hot is the processor?

# A photo is the frame of a clip of plan.yaml at the second `at`.
photos:
  - {clip: flower, at: 4, ask: ["When is a red flower shown?", "Find the plant in bloom."]}
  - {clip: frog, at: 6.5, ask: ["When is the toy frog shown?", "Find the small green thing on wood."]}
  - {clip: stream, at: 1, ask: ["When is a stream shown?", "Find the water flowing between rocks."]}
  - {clip: rabbit, at: 4, ask: ["When is a big rabbit shown?", "Find the cartoon animal on the grass."]}
  - {clip: road, at: 6.5, ask: ["When is a white car shown?", "Find the vehicle seen from above."]}
  - {clip: shelf, at: 1, ask: ["When are water bottles shown?", "Find the drinks with blue caps."]}
  - {clip: film, at: 8, ask: ["When is the church tower shown?", "Find the tall building against the sky."]}
