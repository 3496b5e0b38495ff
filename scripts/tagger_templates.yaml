# Model-written templates for the tagger's generated examples. `(a|b)` is a random choice and `{slot}` a value.
# name, first, last, full, street, address and postcode are tagged; everything else is ordinary text.

exchanges:
  - weight: 30
    said:
      - "(Hi|Hello|Hey|Good morning|Hiya)(,|!|.|) (my name is|I'm|I am|this is|it's|name's) {name}(.|,| and| from {brand},) (I need help|my {thing} broke|I have a question|about my order)"
      - "(Hi|Hello|Hey|Dear|Thanks|Thank you|Sorry|Welcome back|Good afternoon|Okay|No problem|Bye|Cheers|Got it|Perfect)(,|) {first}(,|!|.| -) (one moment|how can I help?|let me check|your refund is on its way|I see it now|)"
      - "(Thanks|Sorry about that|I understand|Have a nice day|Are you still there|You're welcome|That's done|Nice to meet you), {first}(.|!|?|)"
      - "{first}(,|:) (can you|could you|please|did you|I will) (check this|call me|hold on|send a photo|look into it)"
      - "{name} (here|speaking|again)(,|.) (my {thing} never came|how can I help|I wrote yesterday|)"
      - "(Thanks|Regards|Best|Kind regards|Sincerely|Cheers|Many thanks|Best wishes|Yours)(,|)(\n| |\n\n){name}(|\n{job}|\n{brand}|\n{phone}|\n{job}, {brand}\n{email})"
      - "(please help|let me know|still waiting|any news?|thx)( - | -| ~|\n-- \n|\n){name}"
      - "(Mr|Mrs|Ms|Miss|Dr|Prof|Mx)(.|) {last}(,|) (your order has shipped|will call you|is the account holder|asked me to write|)"
      - "(Sorry|Thank you|Hello|It is for|I have an appointment with|Please tell|I wrote to) (Mr|Mrs|Ms|Miss|Dr|Professor|Nurse)(.|) {name}(.|,|)"
      - "(The|My|Our) (order|booking|account|reservation|parcel|ticket|policy|card|table|contract) (is|was|should be|might be) (under|for|in the name of|registered to|addressed to|made out to|booked by|held by) {name}(.|,| I think|)"
      - "(My|Our|His|Her) {relative}(,|) {name}(,|) (ordered it|has the account|will pick it up|paid for it|is travelling too|can't log in|called earlier|passed away)"
      - "(It's|This is|I bought it|I am writing|I'm booking) (for|with|on behalf of) (my {relative} |){name}(.|,|)"
      - "(I spoke|I talked|I was chatting|I complained|I wrote|I was transferred) (to|with) {name} (yesterday|on {day}|last week|at your {city} store|from billing|earlier|and got nowhere)"
      - "(Your|The|A) (colleague|driver|agent|manager|technician|courier|engineer|rep) {name} (said|told me|promised|was rude|was great|never came|will call)"
      - "(Can|Could|Will) (I speak to|you ask|you tell|you add|you remove|you cc|we invite|you put me through to|you email|you thank) {name}( please| to the account| about it| from the booking|)?"
      - "{name} (said|says|told me|asked|wants|thinks|has|will|is|was|called|signed|lives|works|left|sent|paid|can|did not|helped) (that it was fine|a refund|for it|the form|on {day}|in {city}|me|at {brand}|the one who ordered|know)"
      - "(Ask|Tell|Call|Contact|Email|Text|Meet|Pay|Thank|Remind|Leave it with|Give it to|Send it to|Transfer ${n} to|Forward it to|Check with|Assign it to) {name}( please| instead| next door| at reception| today| if I am out|.|)"
      - "(Passengers|Guests|Names|Attendees|Kids|The others|Drivers)(:| are) {name}, {name}(,| and) {name}"
      - "{name} (and|&) {name}(| are coming| both need seats| share the account)"
      - "(Name|Full name|Customer|Recipient|Account holder|Attn|From|To|Cardholder|Patient|Contact|Signed|Passenger|Author|Surname)(:| -) {name}(|\nPhone: {phone}|\nAddress: {address}|, {email}|\nOrder: {n} {thing})"
      - "(Change|Correct|Update|Fix) (the|my) (name|surname|last name) (to|from) {name}( to {name}|, please|)"
      - "(It says|The label says|You spelt it|The card shows|It was signed by|It's written as|The ticket has) {name}( but it should be {name}| instead of {name}|, not {name}|)"
      - "(That's|It is|I used|I found|Is this|It went to) {first}'s (card|account|order|phone|address|parcel|idea)"
      - "(Everyone calls me|Call me|I go by|People know me as|You can call me|My {relative} is called|Her name is|His name is|A man named) {first}(.|,|)"
      - "(You're chatting with|You are now connected to|I'm transferring you to|Your case is with|I've assigned this to) {name}(.| from {brand} support.|, our {job}.)"
      - "{name} (has joined the chat|left the conversation|is typing|from {brand} here|, {job}|wrote:)"
      - "(A|The) (book|film|song|report|review|photo|talk|letter|design|story) (by|from|about|written by|starring|made by) {full}( and {full}| was shared|.|)"
      - "(According to|Unlike|After|When|Because|Then|Apparently|Yesterday|So) {name}(,|) (we|it|they|came|left|agreed|explained) (waited|was late|home|the plan|)"
      - "(\"Not yet,\"|It is fine,|No way!) (said|asked|replied|wrote) {name}( to {name}| later|.)"
      - "(I gave it|I spoke|It belongs|She is married|Say thanks|I lent it|Hand it over) to {name}(.| and {name}| already|)"
      - "{name} (gave|had given|showed|sent|owes|told|met|lent|paid) {name} (the keys|a lift|his number|nothing|the parcel|twice)"
      - "{full}(\n|\n\n)({company}\n|{job}\n|){full}"
      - "{full}\n({company}\n|{job}\n|{job}\n{company}\n){address}(|\nTel: {phone}|\nMobile: {phone}\nFax: {phone}|\nOffice: {phone})"
      - "{full}(\n|, | ){phone}(|\n{email}|\n{address})"
      - "({full}|{last}, {first}|{full} {email}|{full}, {job}|{full} - {brand})"
  - weight: 8
    asked: ["(May I have|Can I get|What is|Could you confirm|Please give me) (your|the) (full |first |last ||)name( please|)?", "Who am I (speaking|chatting|talking) (with|to)?",
      "(Whose|What) name is (on the account|the booking under|on the card)?", "Who (is it for|should we ask for|is travelling|did you speak to|is the account holder)?", "And your surname?", "How should I address you?"]
    said: ["{name}", "{name}", "{name}", "{full}", "(It's|its|I'm|Sure,|Yes|That would be|Under|Me,|yeah it's|ok) {name}(|.| thanks)", "{first}, {full}", "{last}. {full}", "{name}, (and my {thing} is broken|why?|like the {thing})", "{wordname}"]
  - weight: 3
    asked: ["(May I have|Can I get|What is) (your|the) (full |)(name|address|order number|email|phone number|postcode)?", "Who am I speaking with?"]
    said: ["(Why|why do you need that|No|No thanks|Nope|Hold on|One sec|Sure|Okay|Wait|Pardon|Seriously|Again|Hello|Sorry|What|Later|Skip|Same as before|Unknown|Dunno|Forgot)(|?|.|!)",
      "(I'd rather not say|I already told you|You should have it|It's on the account|I don't know|Let me look|Give me a minute|Not telling|Is that necessary|Just a customer|Same as billing|Prefer not to)(|.)"]
  - weight: 14
    said:
      - "(Please send|Ship|Deliver|Redirect|Post|Can you send|Return|Bring) (it|the {thing}|my order|them) to {address}( please| instead| by {day}|, thanks|.|?|)"
      - "(My|The|Our|His) (new |billing |delivery |home |old |shipping |)address(:| is| was| should be| changed to) {address}(.|, not the old one| and my phone is {phone}|)"
      - "(I live|We are|I'm|She lives|I am staying|The house is|Pick me up|Meet us|It was left|The engineer should come) (at|on|outside) {street}( in {city}|, come after {n}|.| near the station|)"
      - "(I moved|We're moving|It went|It was delivered|Change it|Update it) (to|from) {address}( last week| by mistake| on {day}|.|)"
      - "{full}(\n|, ){address}(|\n{phone})"
      - "{address}"
      - "(I'll send him to|It is just off|They left it on|The van is on|I used to live on) {road}(.| instead|)"
      - "(I have it as|We have|Is it still|Can you confirm|The label says) {address}( on file|?|. Is that right?)"
      - "(My|The) (postcode|zip|zip code|postal code) is {postcode}"
      - "Do you (deliver to|cover) {postcode}?"
  - weight: 4
    asked: ["What('s| is) (your|the) (delivery |billing |new |)address?", "Where (should we send it|do you live|would you like it delivered|shall we collect it)?"]
    said: ["{address}", "{street}", "(It's|To|Sure,|Same,) {address}(| please)"]
  - weight: 32
    said:
      - "(My|The|I bought a|I ordered the|Is the|Do you have the|I love my|Where is my|I returned the) {brand} {thing}( is broken| in {colour}| arrived late|?| stopped working|)"
      - "(My|The|Does the|Will a|I have a|I want the|How much is the) {brand} ({product}|{model}|{product} {model}|{product} {n})( won't charge| work with {product}| in stock?| keeps crashing|?|.|)"
      - "{brand} (said|charged me|declined it|delivered it|is down|has it cheaper|support sent me here|lost my parcel|or {brand}?|won't open)"
      - "(I paid|Can I pay|It came|I signed in|I booked|We switched|I shipped it|It syncs) (with|via|through|by|to|from) {brand}( yesterday|?|.| and {brand}|)"
      - "(Hi|Hello|Dear|Thanks|Hey) ({brand}|{brand} team|Support|Team|Sir|Madam|Customer Service|Everyone|Guys|There|Again|Folks|Mate|Sir or Madam)(,|!) (I need help|my {thing} broke|)"
      - "(I'm|I am|This is|It's|That is|We are) {feeling}(.|!|,)( This is {feeling}| Please Help||)"
      - "(I'm|We are|I live|Your store|I'll be|It is stuck|The warehouse|The weather|It's raining) in {city}( right now| until {day}|, do you ship here?|.|)"
      - "(Flights|A train|Shipping|A ticket|I am flying|We drove|The parcel went) (from|to|via) {city}( to {city}|)( on {day}| in {month}|?|)"
      - "(Do you deliver to|Is there a shop in|I'm from|We just moved to|I am visiting|What time is it in) {city}(?|.|)"
      - "(Go to|Open|Tap|Click|Choose|Select|Press|Under) {menu}( > {menu}|, then {menu}| and pick {menu}|)(.|)"
      - "(I have the|Upgrade me to|Cancel my|What is in the|I'm on the|Switch to) {tier} (plan|membership|package|account|edition)"
      - "(I want|Do you have|Table at|I booked|Tickets for|Play|I'm watching|A room at) {title}( for {n}| on {day}| in {city}|?|)"
      - "{ambiguous}"
      - "{ambiguous}"
      - "(I need|It weighs|We ordered|It took|There are|I waited|It holds|Only) {n} (units|minutes|days|pages|{thing}s|ml|people|GB)( not {n}|.|)"
      - "(It costs|I paid|Refund|The total was|You charged) (${n}|{n} dollars|£{n}|{n})( on {month} {n}| for the {thing}|)"
      - "(I get|It shows|It says|Error|Stuck on|Status|Room|Gate|Seat|Flight|Size|Aisle|Platform|Page|Step) ({model}|{n})( again| every time|)"
      - "(See you|It is due|I ordered it|We close|Deliver it) (on {day}|in {month}|{month} {n}|by {day}|next {day}|at Christmas|before Easter)"
      - "(I work at|I'm calling from|I'm with|We use|I bank with|This is) {brand}( support|,|.|)"
      - "I('m| am) (a|the|your) {job}( at {brand}|)"
      - "{foreign}"
  - weight: 7
    asked: ["Which (model|product|brand|device|item|plan|colour|carrier|browser|bank|app) (is it|do you have|would you like|are you using)?", "What('s| is) the (name of the product|model|brand|product name)?", "How can I help?"]
    said: ["{brand}", "{brand} {product}", "{brand} {model}", "{product} {n}", "{model}", "{colour}", "{tier}", "(The|It's a|A) {brand} ({product}|{model}|{thing})", "{thing}", "{title}"]
  - weight: 2
    asked: ["(Which|What) (city|store|country|airport|branch)( are you in|)?", "Where are you (flying|going|travelling) to?"]
    said: ["{city}", "(To|In|The one in) {city}", "{city} please"]

values:
  relative: [wife, husband, son, daughter, mother, mum, mom, dad, father, partner, sister, brother, friend, neighbour, roommate, colleague, boss, assistant, aunt, grandson, tenant, landlord, ex, kid]
  wordname: [Will, Mark, Rose, Grace, Hope, Bill, Faith, Hunter, Chase, Summer, Dawn, Frank, Grant, Ivy, Joy, Lily, Mason, Pat, Ray, Ruby, Sunny, Amber, April, June, May, Jack, Brown, Young, Green, Cook, Baker, Hill, Wood]
  job: [Manager, Office Manager, Head of Sales, Senior Engineer, Accounts Payable, Customer Success, Director, nurse, teacher, CEO, Support Specialist, Founder, Procurement, student, driver]
  day: [Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday, Mon, Tue, Fri, Sat, Sun]
  month: [January, February, March, April, May, June, July, August, September, October, November, December, Jan, Feb, Aug, Sept, Dec]
  colour: [black, White, Rose Gold, Navy, olive, Ruby Red, Sage, ivory, Midnight Blue, Graphite, amber, Jade, heather grey, Space Gray, Coral, Hazel, Scarlet, violet, Brown, Sandy Beige]
  tier: [Premium, Gold, Pro, Basic, Family, Platinum, Plus, Business, Enterprise, Starter, Prime, Unlimited, Max, Silver, Lite]
  feeling: [Furious, Very Upset, Not Happy, Done, Confused, Unacceptable, Outrageous, Sorry, Back, Ready, Fed Up, Waiting, Locked Out, Urgent, Great, Frank with you, Absurd, So Frustrated, Disappointed, Lost, Here, New, Stuck, Home, German, Indian, Irish, Vegan, Diabetic, Canadian]
  menu: [Settings, My Account, Billing, Mark All Read, Privacy, Order History, Reset Password, Sign In, Help Center, Add New, Grant Access, Bill Pay, Dark Mode, Control Panel, Save As, Manage Devices, Checkout, Preferences, Auto Renew, Face ID]
  thing: [kettle, laptop, phone, router, sofa, jacket, headphones, printer, mattress, vacuum, blender, watch, charger, drill, boots, fridge, tablet, camera, speaker, stroller, dishwasher, monitor, bookcase, serum, trainers, earbuds, thermostat, duvet, airfryer, soundbar, hoodie, smartwatch]
  brand: [Bosch, Dyson, Samsung, Apple, Sony, Philips, Siemens, Miele, Nike, Adidas, Lenovo, Dell, Asus, Acer, Huawei, Xiaomi, Bose, Canon, Nikon, Epson, Brother, Garmin, Fitbit, IKEA, Zara, Uniqlo, Levi's, Gucci, Prada, Makita, DeWalt, Ryobi, Breville, DeLonghi, Nespresso, Keurig, Tefal, Braun, Kenwood, Whirlpool, Logitech, Razer, Netgear, Anker, Sonos, Roku, Nintendo, Toyota, Honda, Ford, Tesla, Hyundai, Volvo, Mercedes, Audi, Amazon, Walmart, Tesco, Costco, Aldi, Lidl, Argos, Etsy, eBay, Shopify, Stripe, PayPal, Klarna, Venmo, Zelle, Revolut, Monzo, Barclays, Chase, Wells Fargo, Morgan Stanley, Visa, Mastercard, Amex, FedEx, UPS, DHL, Evri, Hermes, Royal Mail, USPS, DPD, Verizon, Vodafone, Comcast, Xfinity, Netflix, Spotify, Hulu, Disney, Google, Microsoft, Adobe, Slack, Zoom, Dropbox, Salesforce, Zendesk, Jira, Uber, Lyft, Airbnb, Expedia, Ryanair, Lufthansa, Delta, Emirates, Hilton, Marriott, Starbucks, McDonald's, Wendy's, Calvin Klein, Ralph Lauren, Tommy Hilfiger, Michael Kors, Hugo Boss, John Lewis, Russell Hobbs, Tom Ford, Kate Spade, Louis Vuitton, Herman Miller, John Deere, Ben & Jerry's, Marks & Spencer, Trader Joe's, Dr Martens, Ted Baker, Estee Lauder, Le Creuset, Sennheiser, Patagonia, Sephora, Wayfair, Instagram, WhatsApp, Firefox, Alexa, Siri, Flipkart, Paytm, Airtel, Temu, Shein]
  product: [Galaxy, iPhone, iPad, Pixel, Kindle, Echo Dot, MacBook Air, ThinkPad, Surface Pro, AirPods, PlayStation, Xbox, Switch, Roomba, Chromecast, Air Max, Air Jordan, Stan Smith, Billy, Malm, Kallax, Corolla, Civic, Fiesta, Forerunner, QuietComfort, Bravia, Inspiron, Pavilion, ZenBook, LaserJet, EcoTank, Photoshop, Excel, Outlook, Vertuo, Sonicare, Redmi Note, Nest Hub, Ultra, Mini, Pro Max, Aspire, Ultraboost, Aeron, Barista Express, Sienna, Magnifica]
  title: [The Golden Dragon, Bella Italia, Olive Garden, Casa Blanca, The Lion King, Star Wars, Grand Hotel, Holiday Inn, Chicken Tikka Masala, Caesar Salad, Eggs Benedict, Earl Grey, Pad Thai, Margherita, Madison Square Garden, Central Park, Black Friday, Stranger Things, Sushi Zen, Taqueria El Sol, Royal Albert Hall, Bloody Mary, Pinot Noir, Golden Gate Bridge, Union Station, Best Western Plus, Game of Thrones, Cafe Rouge, La Piazza, Terminal Five]
  town: [London, Paris, Berlin, Madrid, Austin, Dallas, Houston, Denver, Phoenix, Charlotte, Orlando, Florence, Sydney, Adelaide, Victoria, Madison, Lincoln, Jackson, Savannah, San Diego, San Jose, Los Angeles, New York, San Francisco, Santa Rosa, St Louis, Chicago, Seattle, Boston, Toronto, Vancouver, Leeds, Manchester, Glasgow, Bristol, Dublin, Milton Keynes, Mumbai, Chennai, Pune, Bangalore, Lagos, Nairobi, Dubai, Tokyo, Osaka, Shanghai, Shenzhen, Kuala Lumpur, Sao Paulo, Lisbon, Munich, Rotterdam, Georgia, Virginia, Jordan, Texas, Ontario, Heathrow, Fremont, Walnut Creek, Palo Alto, Tel Aviv, Cape Town]
  ambiguous: ["Will it arrive today?", "Will this fit?", "Will do", "Will someone call me?", "May I change it?", "May be tomorrow", "Bill me later", "Bill shows the wrong amount", "My bill doubled", "Mark it as delivered", "There is a mark on it", "Hope that helps", "Hope you are well", "Is there a grace period?", "Grace period ended", "The price rose again", "Grant me access", "Chase the courier please", "The audio jack is loose", "Max volume is too low", "Pay by June", "Rich text is broken", "The frank answer is no", "Sue you if I must", "Pat it dry first", "Drew the wrong amount", "Summer sale ends soon", "Penny short of free shipping", "Miles are missing from my account", "Ray tracing is off", "Guy at the shop said no", "Cash or card?", "Art print is torn", "Rob me why don't you", "Faith in you is gone", "Joy, another delay", "Carry on bag size?", "Dawn delivery possible?", "Page will not load", "Price went up", "Young driver fee?", "King size please", "Long wait today", "Love it, thanks", "Early check in?", "Case closed", "Ben there done that", "Lane assist is off", "Hunter green is sold out", "Autumn collection", "Crystal clear now", "Chip and pin failed", "Bob up and down", "Sandy finish", "Holly wreath", "Ivy plant died", "Rusty hinge", "Woody smell"]

name_locales: [en_US, en_US, en_US, en_GB, en_GB, en_IN, en_IN, en_IE, en_NG, en_KE, en_PK, en_NZ, en_TH, es_ES, es_MX, pt_BR, pt_PT, fr_FR, de_DE, it_IT, nl_NL, sv_SE, da_DK, no_NO, fi_FI, is_IS, pl_PL, cs_CZ, hu_HU, hr_HR, sl_SI, ro_RO, tr_TR, id_ID, vi_VN, yo_NG, ig_NG, zu_ZA, sw, uz_UZ, et_EE, lt_LT]

address_locales: [en_US, en_US, en_US, en_US, en_GB, en_GB, en_GB, en_CA, en_AU, en_IN, en_IN, en_IE, en_NZ, en_PH, es_ES, es_MX, pt_BR, pt_PT, fr_FR, de_DE, de_CH, it_IT, nl_NL, nl_BE, sv_SE, da_DK, no_NO, fi_FI, pl_PL, cs_CZ, hu_HU, sl_SI, el_GR, id_ID]
