# What the demo's chats are made of. `(a|b)` is a random choice, and `{name}` a value of the chat.

first_names: [Amara, Bogdan, Carmen, Dev, Elif, Farid, Greta, Hiro, Imani, Jonas, Keira, Luis, Mei, Nadia, Omar, Priya]
last_names: [Abara, Brandt, Castillo, Dunne, Eze, Fontaine, Haddad, Ito, Kowalski, Lindqvist, Moreau, Nair, Okafor]

values:
  product: [kettle, toaster, desk lamp, backpack, blender, office chair, raincoat, keyboard, air fryer, tent, monitor,
    coffee grinder, bike helmet, yoga mat, speaker, duvet, drill, frying pan, suitcase, webcam]
  colour: [black, white, red, green, navy, grey, yellow]
  day: [Monday, Tuesday, Wednesday, Thursday, Friday, Saturday]
  fault: [is cracked, will not turn on, makes a rattling noise, smells burnt, has a part missing, is badly scratched]

greetings:
  - ["(Hi|Hello|Hey|Good morning)(|!| there.)", "(Hello|Hi|Welcome)! (How can I help|What can I do for you)( today|)?"]
  - ["(Hi|Hello), my name is {name}.", "(Hello|Hi) {first}, (how can I help|what do you need today)?"]
  - ["(Is anyone there|Can I talk to a person|Are you a bot)?", "(You are through to|This is) our support team. (Go ahead|How can I help)."]
goodbyes:
  - ["(No|Nope|No thanks), (that is all|that's everything|I'm all set).", "(Have a nice day|Take care|Thanks for shopping with us)!"]
  - ["(Thanks|Thank you|Cheers)( a lot| so much|), (bye|you have been great).", "(You're welcome|My pleasure|Glad to help). (Goodbye|Enjoy your {product})!"]
asides:  # each with its emotion
  - [neutral, ""]
  - [neutral, ""]
  - [neutral, ""]
  - [annoyed, " (This is really annoying|I am not happy|This is the second time)."]
  - [worried, " (It is a gift|I need it by {day}|Sorry to bother you)."]
agreement: "(Yes please|That works|OK, go ahead|Perfect, thanks|Sure|Sounds good)."
refusal: "(No|Hmm, no|Not really), (that does not work for me|is there another option|I would rather not)."
anything_else: " (Anything else|Can I help with anything else|Is that all for today)?"

details:
  order: ["(Could you give me|What is|May I have) (your|the) order number?", "(It is |It's |Sure, |){order}"]
  name: ["(May I have your name|Who am I speaking with|What name is on the order)?", "(It is |I'm |){name}"]
  email: ["(Which|What) email (is on the account|did you order with)?", "(It is |I used |){email}"]
  phone: ["(What number|Which phone number) can (we|the courier) call?", "(Call me on |My mobile is |){phone}"]
  card: ["(Which|What) card did you pay with?", "(My Visa, |The card is |){card}"]
  address: ["What is the (new|delivery) address?", "(It is |Send it to |){address}"]

requests:
  track_order:
    openings: ["(Where is|Any news on) my {product}?", "(My parcel|The {product}) (has not arrived|is late|never came).",
      "(Can you check|I want to know) when the {colour} {product} (arrives|will be delivered)."]
    asks: [order, name, phone]
    offers: ["The {product} is with the courier. Shall I book delivery for {day}?", "I can send you a tracking link for the {product}. Would that help?"]
    done: "(Done|All set), your {product} is (on its way|due on {day})."
  refund:
    openings: ["I (want|would like) (my money back|a refund) for the {product}.", "(Can|Could) I return the {colour} {product}?",
      "The {product} is not what I expected, (I am sending it back|please refund me)."]
    asks: [order, card, email]
    offers: ["I can refund {price} for the {product} to your card. Shall I?", "Would you take {price} in store credit for the {product}?"]
    done: "(Done|Thank you), {price} will reach you by {day}."
  defect:
    openings: ["My (new |){product} {fault}.", "The {product} (I got on {day}|you sent) {fault}.", "(Something is wrong|There is a problem) with the {product}: it {fault}."]
    asks: [order, address, name]
    offers: ["(Sorry about that|That is not good). Shall I send a new {product}?", "We can repair the {product} for free. Is that OK?"]
    done: "(Done|Great), a courier collects the faulty {product} on {day}."
  cancel:
    openings: ["(Please|I need to) cancel (my order|the {product}).", "I ordered the {product} by mistake.", "I (no longer need|changed my mind about) the {product}."]
    asks: [order, email]
    offers: ["The {product} has not shipped yet. Shall I cancel it now?", "I could put the {product} on hold for a week. Would that do?"]
    done: "(Done|Understood), the {product} will not be sent."
  change_address:
    openings: ["(Can you|Please) send the {product} somewhere else?", "I (have moved|typed the wrong address).", "I need to (change|update) where my {product} goes."]
    asks: [address, phone, order]
    offers: ["I can redirect the {product} for {day}. Shall I?", "Could you collect the {product} from a locker instead?"]
    done: "(Done|Noted), the delivery details are updated."
  payment:
    openings: ["I was charged (twice|too much) for the {product}.", "My card (was declined|does not work) at checkout.", "Why is there an extra {price} on my (bill|statement)?"]
    asks: [card, email, name]
    offers: ["I see a failed payment of {price}. Shall I reverse it?", "I can send a new payment link for the {product}. OK?"]
    done: "(Done|Fixed), your bank will show it by {day}."
  account:
    openings: ["I (cannot|can't) (log in|sign in|get into my account).", "I forgot my password.", "My account (is locked|was blocked) since {day}."]
    asks: [email, phone]
    offers: ["Shall I email you a reset link?", "I can text you a sign-in code. Would that work?"]
    done: "(Sent|Done), you should be able to sign in now."
  availability:
    openings: ["Do you (have|sell) the {product} in {colour}?", "(When|Will) the {colour} {product} (be|come) back in stock?", "How much is the {product}?"]
    asks: [email]
    offers: ["The {colour} {product} costs {price}. Shall I reserve one?", "More arrive on {day}. Shall I tell you when the {product} is in?"]
    done: "(Done|Lovely), one {colour} {product} is noted for you."
